package session

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"

	"github.com/berth-cd/berth/internal/remote"
)

var hostName = regexp.MustCompile(`^\w[\w.-]{0,252}$`)

// ParseAddress reads a host as users write it: a name or an IP address, and perhaps a port.
func ParseAddress(written string) (remote.Address, error) {
	to, sound := remote.Address{Host: written}, true
	if host, port, err := net.SplitHostPort(written); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		to.Host, to.Port, sound = host, int(number), err == nil && number > 0
	} else if last := len(written) - 1; last > 0 && written[0] == '[' && written[last] == ']' {
		to.Host = written[1:last]
	}
	ip, err := netip.ParseAddr(to.Host)
	isIP := err == nil && (ip.Zone() == "" || hostName.MatchString(ip.Zone()))
	if !sound || !isIP && !hostName.MatchString(to.Host) {
		return remote.Address{}, fmt.Errorf("%q is not a host; write a name or an IP address, with no user or scheme, and perhaps a port, as in web1:2222 or [::1]:22", written)
	}
	return to, nil
}
