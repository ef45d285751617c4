// Package remote is the contract between the steps that work on a host and the transports that reach it.
//
// A transport's errors carry a step.Class and do not name the host; whoever dialled adds that.
package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/berth-cd/berth/internal/step"
)

// Address is a host, and how to log in to it.
type Address struct {
	// Host is a name or an IP address, without brackets.
	Host string
	// Port, unless it is 0, beats that of the credentials.
	Port int
	// CredentialsRef names a secret document.
	CredentialsRef string
	// HostKey, if set, is the only public key that an SSH host may have, as a line of a .pub file.
	HostKey string
}

// Dialer makes one attempt to connect and log in. The connection outlives both the context and the host.
// A failure that may pass by itself has the class Connectivity, or wraps ErrKeyRefused.
type Dialer func(ctx context.Context, host step.Host, to Address) (Connection, error)

// ErrKeyRefused marks a refused login that, unlike a password, may be tried again without locking the account.
var ErrKeyRefused = errors.New("the key was refused")

// Connection is a host that has been logged in to. Several steps may use it at once.
//
// Paths are literal text, whatever they contain. A relative one starts at the user's home.
// When a context ends, the method stops what it began on the host and returns the context's error.
type Connection interface {
	// System describes the host. Only the first call asks it.
	System(ctx context.Context) (System, error)
	// Run runs a script to its end. An exit code other than 0 is not an error.
	Run(ctx context.Context, script Script) (Exit, error)
	// Read returns up to limit bytes of a file, from an offset. A file that is absent is not an error.
	Read(ctx context.Context, path string, offset, limit int64) (Excerpt, error)
	// Write streams a file to the host. It is in place whole, or the path stays as it was.
	Write(ctx context.Context, file File, content io.Reader) error
	// Download is Write for a file that the host fetches itself.
	Download(ctx context.Context, file File, from step.Download) error
	// Remove deletes a file, if there is one, and never a folder.
	Remove(ctx context.Context, path string) error
	// Alive is false once the connection is of no more use.
	Alive(ctx context.Context) bool
	io.Closer
}

// System is what is needed to make sense of a path on a host.
type System struct {
	Windows bool
	Home    string
	// Start is where relative paths begin, if that is not Home.
	Start string
	// Environment is what a script of the user starts with. On Windows its names are in upper case.
	Environment map[string]string
}

// The shells that a script may be written for.
const (
	Bash       = "Bash"
	PowerShell = "PowerShell"
)

// Script is a user's script. Neither its text nor its environment may show in a command line on the
// host, or stay on its disk afterwards.
type Script struct {
	Shell string
	Text  string
	// Dir is the working folder, which must exist. By default it is the user's home.
	Dir string
	// Env is further variables, as "NAME=value". The values are literal text.
	Env []string
	// Capture names the variables to read when the script ends. Their values never reach Stdout or Stderr.
	Capture        []string
	Stdout, Stderr io.Writer
}

// MaxCaptured is the most bytes that the captured variables of one script may have together.
const MaxCaptured = 512 << 10

// Exit is how a script ended.
type Exit struct {
	Code int `json:"code"`
	// Variables are those of Script.Capture that were set, even if the script failed.
	Variables map[string]string `json:"variables,omitempty"`
}

// File is where a file goes, and what it must be. Its folder must exist. A symbolic link at Path is followed.
type File struct {
	Path string
	// Size is -1 if it is not known, which only Download allows.
	Size int64
	// Checksum, if set, is verified by Download on the host, before the file is put in place.
	Checksum step.Checksum
	// Mode is for a new file, less the user's umask. A file that is replaced keeps its own.
	Mode fs.FileMode
}

// Excerpt is a part of a file.
type Excerpt struct {
	Exists bool
	// Size is that of the whole file, or -1 for a link that leads nowhere.
	Size    int64
	Content []byte
}

// IsClosed reports, without waiting, whether a signal has been given.
func IsClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
