package wsman

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"html"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	maxEnvelope   = 153600
	transferSpace = "http://schemas.xmlsoap.org/ws/2004/09/transfer"
	shellSpace    = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"

	envelopeFormat = `<s:Envelope xml:lang="en-US" xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"` +
		` xmlns:x="` + transferSpace + `" xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" xmlns:rsp="` + shellSpace + `">` +
		`<s:Header><a:Action>%s</a:Action><a:MessageID>uuid:%s</a:MessageID><a:RelatesTo>%s</a:RelatesTo></s:Header><s:Body>%s</s:Body></s:Envelope>`
	faultFormat = `<s:Fault><s:Code><s:Value>s:Receiver</s:Value><s:Subcode><s:Value>%s</s:Value></s:Subcode></s:Code>` +
		`<s:Reason><s:Text xml:lang="en-US">%[3]s</s:Text></s:Reason><s:Detail>` +
		`<f:WSManFault xmlns:f="http://schemas.microsoft.com/wbem/wsman/1/wsmanfault" Code="%[2]d" Machine="standin"><f:Message>%[3]s</f:Message></f:WSManFault></s:Detail></s:Fault>`
	identity = `<i:IdentifyResponse xmlns:i="http://schemas.dmtf.org/wbem/wsman/identity/1/wsmanidentity.xsd">` +
		`<i:ProtocolVersion>http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd</i:ProtocolVersion></i:IdentifyResponse>`
)

type request struct {
	XMLName xml.Name `xml:"http://www.w3.org/2003/05/soap-envelope Envelope"`
	Header  struct {
		To        string `xml:"http://schemas.xmlsoap.org/ws/2004/08/addressing To"`
		Action    string `xml:"http://schemas.xmlsoap.org/ws/2004/08/addressing Action"`
		MessageID string `xml:"http://schemas.xmlsoap.org/ws/2004/08/addressing MessageID"`
		ReplyTo   string `xml:"ReplyTo>Address"`
		Resource  string `xml:"http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd ResourceURI"`
		MaxSize   int    `xml:"http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd MaxEnvelopeSize"`
		Timeout   string `xml:"http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd OperationTimeout"`
		Selector  stream `xml:"SelectorSet>Selector"`
	}
	Body struct {
		Identify *struct{} `xml:"http://schemas.dmtf.org/wbem/wsman/identity/1/wsmanidentity.xsd Identify"`
		Shell    *struct{} `xml:"http://schemas.microsoft.com/wbem/wsman/1/windows/shell Shell"`
		Command  string    `xml:"CommandLine>Command"`
		Args     []string  `xml:"CommandLine>Arguments"`
		Send     stream    `xml:"Send>Stream"`
		Receive  stream    `xml:"Receive>DesiredStream"`
		Signal   struct {
			CommandID string `xml:"CommandId,attr"`
			Code      string
		}
	}
}

type stream struct {
	Name      string `xml:"Name,attr"`
	CommandID string `xml:"CommandId,attr"`
	End       bool   `xml:"End,attr"`
	Text      string `xml:",chardata"`
}

type fault struct {
	subcode string
	code    uint32
	reason  string
}

// The codes are those of winerror.h and wsmerror.h.
var (
	timedOut   = &fault{"w:TimedOut", 2150858793, "The operation did not complete within its OperationTimeout."}
	noShell    = &fault{"w:InvalidSelectors", 2150858843, "The shell was not found."}
	noCommand  = &fault{"w:InvalidParameter", 87, "The command was not found."}
	denied     = &fault{"w:AccessDenied", 5, "Access is denied."}
	overQuota  = &fault{"w:InternalError", 2150859173, "The user has the maximum number of concurrent shells."}
	pipeClosed = &fault{"w:InternalError", 109, "The pipe has been ended."}
)

func invalid(reason string) *fault { return &fault{"w:SchemaValidationError", 2150858817, reason} }

func (s *Server) act(ctx context.Context, envelope []byte) (status int, answer string) {
	if len(envelope) > maxEnvelope {
		return http.StatusRequestEntityTooLarge, ""
	}
	var r request
	body, f := s.dispatch(ctx, envelope, &r)
	s.mu.Lock()
	lose, late := s.loseAnswer, s.lateAnswer
	s.mu.Unlock()
	if lose != nil && lose(path.Base(r.Header.Action)) {
		panic(http.ErrAbortHandler)
	}
	if late != nil && late(path.Base(r.Header.Action)) {
		f = timedOut
	}
	status, action := http.StatusOK, r.Header.Action+"Response"
	if f != nil {
		status, action = http.StatusInternalServerError, "http://schemas.dmtf.org/wbem/wsman/1/wsman/fault"
		body = fmt.Sprintf(faultFormat, f.subcode, f.code, html.EscapeString(f.reason))
	}
	return status, fmt.Sprintf(envelopeFormat, html.EscapeString(action), uuid.NewString(), html.EscapeString(r.Header.MessageID), body)
}

func (s *Server) dispatch(ctx context.Context, envelope []byte, r *request) (string, *fault) {
	if err := xml.Unmarshal(envelope, r); err != nil {
		return "", invalid(err.Error())
	}
	h := &r.Header
	h.MaxSize = cmp.Or(h.MaxSize, maxEnvelope)
	timeout, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(cmp.Or(h.Timeout, "PT60S"), "PT")))
	switch {
	case r.Body.Identify != nil:
		return identity, nil
	case h.To == "" || h.Action == "" || h.MessageID == "" || h.ReplyTo == "":
		return "", &fault{"a:MessageInformationHeaderRequired", 2150858769, "A required header is missing."}
	case h.Resource != shellSpace+"/cmd":
		return "", &fault{"a:DestinationUnreachable", 2150858811, "The resource URI is not known."}
	case err != nil, h.MaxSize < 8192, h.MaxSize > maxEnvelope:
		return "", invalid("OperationTimeout or MaxEnvelopeSize is not valid.")
	}
	switch h.Action {
	case transferSpace + "/Create":
		return s.create(r)
	case transferSpace + "/Delete":
		return "", s.delete(r)
	case shellSpace + "/Command":
		return s.command(r)
	case shellSpace + "/Send":
		return "<rsp:SendResponse/>", s.send(r, timeout)
	case shellSpace + "/Receive":
		return s.receive(ctx, r, min(timeout, s.options.MaxTimeout))
	case shellSpace + "/Signal":
		return "<rsp:SignalResponse/>", s.signal(r)
	}
	return "", &fault{"a:ActionNotSupported", 2150858771, "The action is not supported."}
}
