package winrm

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/connect/web"
	"github.com/berth-cd/berth/internal/step"
)

// Windows' codes for faults, from winerror.h and wsmerror.h. Their subcode is often just InternalError.
const (
	codeAccessDenied = "5"
	codeAborted      = "995"
	codeShuttingDown = "1115"
	// codeKeyDeleted is met when the user's registry is unloaded as a shell opens.
	codeKeyDeleted  = "2147943418"
	codeTimedOut    = "2150858793"
	codeNoSuchShell = "2150858843"
	codeShellsOff   = "2150859180"
)

var quotaCodes = []string{
	"2150859173", "2150859174", "2150859179", // The service's shells, operations and users.
	"2150859175", "2150859176", // The load of a user, and of the system.
	"2150859236", "2150859237", "2150859238", "2150859239", "2150859240", // A plug-in's shells, users and operations.
}

// fault is a SOAP fault.
type fault struct {
	Subcode string `xml:"Code>Subcode>Value"`
	Reason  string `xml:"Reason>Text"`
	Detail  struct {
		Code    string `xml:"Code,attr"`
		Message string `xml:"Message"`
	} `xml:"Detail>WSManFault"`
}

func (f *fault) Error() string {
	text := cmp.Or(strings.TrimSpace(f.Reason), strings.TrimSpace(f.Detail.Message), f.Subcode+" "+f.Detail.Code)
	return "WinRM answered: " + strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ".")
}

func (f *fault) is(subcode string, codes ...string) bool {
	return strings.HasSuffix(f.Subcode, ":"+subcode) || slices.Contains(codes, f.Detail.Code)
}

func (f *fault) timedOut() bool  { return f.is("TimedOut", codeTimedOut) }
func (f *fault) overQuota() bool { return f.is("QuotaLimit", quotaCodes...) }

func (f *fault) classified() error {
	switch {
	case f.is("AccessDenied", codeAccessDenied):
		return step.Fail(step.Authorization, "%w; make the user an administrator of the host, or allow it remote shells", f)
	case f.Detail.Code == codeShellsOff:
		return step.Fail(step.Authorization, "%w; enable AllowRemoteShellAccess on the host", f)
	case f.overQuota():
		return step.Fail(step.Connectivity, "%w; wait for the user's other shells to end, or raise the host's quota", f)
	case f.timedOut(), f.is("EndpointUnavailable", codeNoSuchShell, codeShuttingDown, codeAborted, codeKeyDeleted):
		return step.Fail(step.Connectivity, "%w", f)
	}
	return f
}

func isFault(err error, kind func(*fault) bool) bool {
	f, ok := errors.AsType[*fault](err)
	return ok && kind(f)
}

// refusal explains an answer that is not an envelope.
func (e *endpoint) refusal(r response) error {
	status := web.Response{Status: r.status}
	if r.status == http.StatusUnauthorized {
		return step.Fail(step.Authentication, "%s", e.whyUnauthorized(strings.Join(r.header.Values("WWW-Authenticate"), " ")))
	}
	if r.status == http.StatusRequestEntityTooLarge {
		return fmt.Errorf("WinRM answered %s; set the host's MaxEnvelopeSizekb to %d or more", status.StatusLine(), maxEnvelope>>10)
	}
	switch class := status.Class(); class {
	case step.Connectivity, step.Timeout:
		return step.Fail(step.Connectivity, "WinRM answered %s; check that its service is running", status.StatusLine())
	default:
		return step.Fail(class, "the answer %s is not one of WinRM; check the port and useSSL", status.StatusLine())
	}
}

func (e *endpoint) whyUnauthorized(offers string) string {
	switch {
	case e.basic != "" && !strings.Contains(offers, "Basic"):
		return "the host does not take Basic logins; use NTLM, or enable Basic in its WinRM service"
	case e.basic != "" && e.tls == nil:
		return "the login was refused; check username and password, that the account is a local one, and that the host has AllowUnencrypted"
	case e.basic != "":
		return "the login was refused; check username and password, and that the account is a local one"
	case offers != "" && !strings.Contains(offers, "Negotiate"):
		return "the host does not take NTLM logins; enable Negotiate in its WinRM service"
	}
	return "the login was refused; check domain, username and password, and that the user may use WinRM"
}

func networkFailure(ctx context.Context, err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return step.Fail(step.Authentication, "the host's certificate is not trusted: %w; name its authority in caCertRef and use a name that it has, or set skipCertChecks", untrusted.Err)
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return errors.New("the port does not speak HTTPS; set useSSL to false, or give the HTTPS port")
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	switch {
	case ctx.Err() != nil:
		err = errors.New("it took too long")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the connection was closed")
	}
	return step.Fail(step.Connectivity, "no answer from WinRM: %w", err)
}

// refuseUnlessText guards against what PowerShell would silently change or cut short.
func refuseUnlessText(what, text string) error {
	if strings.ContainsRune(text, 0) || strings.ToValidUTF8(text, "") != text {
		return fmt.Errorf("%s has a NUL byte or is not UTF-8, which Windows cannot hold; remove those bytes, or encode them", what)
	}
	return nil
}
