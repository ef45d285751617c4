package winrm

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	// maxEnvelope is the lowest MaxEnvelopeSizekb that any Windows has by default.
	maxEnvelope = 150 << 10
	// maxInput is the most bytes of one Send: in base64, they leave room for the header.
	maxInput = 108 << 10

	soapSpace     = "http://www.w3.org/2003/05/soap-envelope"
	addressSpace  = "http://schemas.xmlsoap.org/ws/2004/08/addressing"
	transferSpace = "http://schemas.xmlsoap.org/ws/2004/09/transfer"
	wsmanSpace    = "http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd"
	shellSpace    = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"

	actionCreate  = transferSpace + "/Create"
	actionDelete  = transferSpace + "/Delete"
	actionCommand = shellSpace + "/Command"
	actionSend    = shellSpace + "/Send"
	actionReceive = shellSpace + "/Receive"
	actionSignal  = shellSpace + "/Signal"

	identify = `<s:Envelope xmlns:s="` + soapSpace + `" xmlns:i="http://schemas.dmtf.org/wbem/wsman/identity/1/wsmanidentity.xsd">` +
		`<s:Header/><s:Body><i:Identify/></s:Body></s:Envelope>`
)

type request struct {
	action, shell string
	options       []option
	// body is XML.
	body string
}

type option struct{ name, value string }

// timeout is short for a Receive, which is only asked again, so that a host that is gone is soon missed.
func (r request) timeout() time.Duration {
	if r.action == actionReceive {
		return 20 * time.Second
	}
	return time.Minute
}

func (r request) envelope(to string) []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, `<s:Envelope xmlns:s="%s" xmlns:a="%s" xmlns:w="%s" xmlns:rsp="%s"><s:Header>`, soapSpace, addressSpace, wsmanSpace, shellSpace)
	fmt.Fprintf(&b, `<a:To>%s</a:To><a:ReplyTo><a:Address s:mustUnderstand="true">%s/role/anonymous</a:Address></a:ReplyTo>`, escape(to), addressSpace)
	fmt.Fprintf(&b, `<a:MessageID>uuid:%s</a:MessageID><a:Action s:mustUnderstand="true">%s</a:Action>`, uuid.NewString(), r.action)
	fmt.Fprintf(&b, `<w:ResourceURI s:mustUnderstand="true">%s/cmd</w:ResourceURI><w:Locale xml:lang="en-US" s:mustUnderstand="false"/>`, shellSpace)
	fmt.Fprintf(&b, `<w:MaxEnvelopeSize s:mustUnderstand="true">%d</w:MaxEnvelopeSize><w:OperationTimeout>PT%.0fS</w:OperationTimeout>`, maxEnvelope, r.timeout().Seconds())
	if r.shell != "" {
		fmt.Fprintf(&b, `<w:SelectorSet><w:Selector Name="ShellId">%s</w:Selector></w:SelectorSet>`, escape(r.shell))
	}
	if len(r.options) > 0 {
		b.WriteString("<w:OptionSet>")
		for _, o := range r.options {
			fmt.Fprintf(&b, `<w:Option Name="%s">%s</w:Option>`, o.name, o.value)
		}
		b.WriteString("</w:OptionSet>")
	}
	fmt.Fprintf(&b, "</s:Header><s:Body>%s</s:Body></s:Envelope>", r.body)
	return b.Bytes()
}

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // A Builder does not fail.
	return b.String()
}

// answer has the parts of every kind of answer that are read.
type answer struct {
	XMLName   xml.Name `xml:"Envelope"`
	Fault     *fault   `xml:"Body>Fault"`
	Selectors []named  `xml:"Body>ResourceCreated>ReferenceParameters>SelectorSet>Selector"`
	CommandID string   `xml:"Body>CommandResponse>CommandId"`
	Streams   []named  `xml:"Body>ReceiveResponse>Stream"`
	Command   struct {
		State    string `xml:"State,attr"`
		ExitCode int64  `xml:"ExitCode"`
	} `xml:"Body>ReceiveResponse>CommandState"`
}

type named struct {
	Name string `xml:"Name,attr"`
	Text string `xml:",chardata"`
}
