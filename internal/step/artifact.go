package step

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"net/http"
)

// ArtifactFile is one exact version of an artifact that is a file. It holds no secret. Releases record
// it as JSON, to fetch it again in a rollback.
type ArtifactFile struct {
	// Type is the artifact's.
	Type         string `json:"type"`
	ConnectorRef string `json:"connectorRef,omitempty"`
	// Location says where the file is, in its type's own notation.
	Location string `json:"location"`
	// Name is the file's name on a host: one element of a path, on any system.
	Name string `json:"name"`
	// Size is -1 if the source does not tell it.
	Size     int64    `json:"size"`
	Checksum Checksum `json:"checksum,omitzero"`
}

// Checksum is what a source says that a file's content hashes to. The zero value says nothing.
type Checksum struct {
	// Algorithm is sha512, sha256, sha1 or md5.
	Algorithm string `json:"algorithm"`
	// Hex is in lower case.
	Hex string `json:"hex"`
}

// String is as in "sha256:9f86…", or "" for the zero value.
func (c Checksum) String() string {
	if c.Algorithm == "" {
		return ""
	}
	return c.Algorithm + ":" + c.Hex
}

// Hash returns a new hash of the checksum's algorithm, or nil if Berth has none by that name.
func (c Checksum) Hash() hash.Hash {
	switch c.Algorithm {
	case "sha512":
		return sha512.New()
	case "sha256":
		return sha256.New()
	case "sha1":
		return sha1.New()
	case "md5":
		return md5.New()
	}
	return nil
}

// Download is a GET request for a file. Its header may hold a login, which must not follow a redirect to another host.
type Download struct {
	URL    string
	Header http.Header
}
