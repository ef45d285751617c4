package sshhost

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

// fetchToTemp prints the response's headers, and what Berth needs to judge the file. Its blanks are
// curl's settings, wget's, wget's URL, and the command for the checksum. They go by here-documents,
// as printf is not built into every sh. BusyBox's wget would need them as arguments, so it is not used.
// GNU's takes settings only from a regular file, which loses its name before it gets any.
// The end of standard input stops the request.
const fetchToTemp = `exec 3<&0
if command -v curl >/dev/null 2>&1; then
	tool=curl
	curl -q --config - --dump-header - --output "$temp" 2>/dev/null <<'END' &
%s
END
else
	case $(wget --version 2>/dev/null) in 'GNU Wget 1.2'*) ;; *) fail 'the host has neither curl nor GNU Wget 1.20 or later; install curl, or copy the file to the host' ;; esac
	tool=wget
	settings=$(mktemp "$temp-XXXXXX") && exec 4>"$settings" && rm -f "$settings" && cat >&4 <<'END' || exit
%s
END
	wget --config=/dev/fd/4 -q -S --tries=1 --max-redirect=0 --connect-timeout=30 --read-timeout=120 -O "$temp" -i - 2>&1 <<'END' &
%s
END
fi
request=$!
{ read -r _ <&3; kill -s KILL "$request"; } >/dev/null 2>&1 &
wait "$request"; fetched=$?
{ kill -s KILL $!; wait $!; } 2>/dev/null
say "fetched $tool $fetched"
say "size $(($(wc -c <"$temp")))"
say "sum $({ %s; } <"$temp" 2>/dev/null)"
` + awaitConsent

const curlSettings = `silent
globoff
proto = "=http,https"
connect-timeout = 30
speed-limit = 1
speed-time = 120`

var digestCommands = map[string]string{
	"":       ":",
	"md5":    "md5sum || md5 || openssl dgst -md5",
	"sha1":   "sha1sum || sha1 || shasum -a 1 || openssl dgst -sha1",
	"sha256": "sha256sum || sha256 || shasum -a 256 || openssl dgst -sha256",
	"sha512": "sha512sum || sha512 || shasum -a 512 || openssl dgst -sha512",
}

// fetching returns the code for one request.
func fetching(file remote.File, target *url.URL, header http.Header) (string, error) {
	address := strings.ReplaceAll(target.String(), " ", "%20")
	if target.Scheme != "http" && target.Scheme != "https" || target.Host == "" || !httpguts.ValidHeaderFieldValue(address) {
		return "", errBadURL
	}
	digest, ok := digestCommands[file.Checksum.Algorithm]
	if !ok {
		return "", fmt.Errorf("a checksum of the kind %q cannot be verified", file.Checksum.Algorithm)
	}
	curl, wget := []string{curlSettings, "url = " + curlQuote(address)}, []string{"netrc = off"}
	if file.Size >= 0 {
		// The page that comes with a redirect or a refusal may be larger than the file.
		curl = append(curl, fmt.Sprint("max-filesize = ", max(file.Size, 1<<20)))
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return "", fmt.Errorf("the header %q has a character that HTTP forbids, such as a line break; check the connector's secrets", name)
			}
			curl, wget = append(curl, "header = "+curlQuote(name+": "+value)), append(wget, "header = "+name+": "+value)
		}
	}
	return fmt.Sprintf(fetchToTemp, strings.Join(curl, "\n"), strings.Join(wget, "\n"), address, digest), nil
}

// curlQuote is for a value, of one line, in curl's settings.
func curlQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// fetchFailure explains a tool's exit code, since its own messages may quote the URL.
func fetchFailure(toolAndCode string) error {
	switch toolAndCode {
	case "curl 0", "wget 0":
		return nil
	case "curl 5", "curl 6":
		return step.Fail(step.Connectivity, "the host cannot resolve the name of the server or of its proxy")
	case "curl 7", "curl 28", "curl 35", "wget 4":
		return step.Fail(step.Connectivity, "the host cannot reach the server, or lost it (%s)", exitOf(toolAndCode))
	case "curl 16", "curl 18", "curl 52", "curl 55", "curl 56", "curl 92":
		return step.Fail(step.Connectivity, "the server broke off its answer (%s)", exitOf(toolAndCode))
	case "curl 51", "curl 60", "wget 5":
		return step.Fail(step.Connectivity, "the host does not trust the server's certificate; add its authority to the host's")
	case "curl 23", "wget 3":
		return errors.New("the host could not store it; check the space on its disk")
	case "curl 63":
		return errors.New("it is larger than it should be")
	}
	return errors.New(exitOf(toolAndCode))
}

func exitOf(toolAndCode string) string {
	return strings.Replace(toolAndCode, " ", " exited with code ", 1)
}
