package secret

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// escapedForms returns text and what common tools make of it between quotes
// or in a URL, without duplicates.
func escapedForms(text string) []string {
	query := url.QueryEscape(text)
	if query == text {
		return []string{text}
	}
	plainJSON := jsonEscape(text, false)
	quoted := unwrap(strconv.Quote(text))
	forms := []string{
		text,
		plainJSON,
		jsonEscape(text, true),
		asciiEscape(plainJSON),
		query,
		strings.ReplaceAll(query, "+", "%20"),
		url.PathEscape(text),
		(&url.URL{Path: text}).EscapedPath(),
		EscapeLoosely(text),
		url.User(text).String(),
		quoted, // Terraform's plans
		yamlEscape(text),
		strings.ReplaceAll(text, "'", "''"), // YAML's single quotes, and SQL's
		replaceEach(quoted, "${", "$${", "%{", "%%{"),                               // HCL source
		strings.ReplaceAll(text, "'", `'\''`),                                       // bash -x
		replaceEach(text, `\`, `\\`, "'", `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`), // bash's $'...'
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// EscapeLoosely percent-encodes only what cannot stand in a URL's query, as browsers and Berth do.
func EscapeLoosely(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if b > '~' || strings.IndexByte(" \"<>\\^`{|}", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func jsonEscape(text string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // Every string can be encoded.
	return unwrap(strings.TrimSuffix(out.String(), "\n"))
}

// yamlEscape gives what stands between YAML's double quotes.
func yamlEscape(text string) string {
	encoded, err := yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text})
	if err != nil || !strings.HasPrefix(string(encoded), `"`) {
		return text
	}
	return unwrap(strings.TrimSuffix(string(encoded), "\n"))
}

// asciiEscape writes all but ASCII as \uXXXX, as Python's JSON encoder does.
func asciiEscape(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		if r < utf8.RuneSelf {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

func unwrap(quoted string) string { return quoted[1 : len(quoted)-1] }

// replaceEach applies pairs of old and new text in turn.
func replaceEach(text string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}
