package awsserver

import (
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// pageSize is small so that a client that reads only the first page is found out.
const pageSize = 2

// request is a call in the Query protocol.
type request struct {
	url.Values
	caller *identity
	region string
}

// list reads a list of text.
func (r request) list(name string) []string {
	var values []string
	for _, member := range r.members(name, "") {
		values = append(values, r.Get(member))
	}
	return values
}

// members returns the names of a list's members, each of which must have the field.
func (r request) members(name, field string) []string {
	var names []string
	for {
		member := fmt.Sprintf("%s.member.%d", name, len(names)+1)
		if !r.Has(member + field) {
			return names
		}
		names = append(names, member)
	}
}

// refusal is an error as AWS reports it.
type refusal struct {
	status        int
	code, message string
}

func (r *refusal) fields() element { return text("Code", r.code) + text("Message", r.message) }

func refuse(code, format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

func forbid(code, format string, args ...any) *refusal {
	return &refusal{http.StatusForbidden, code, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *refusal { return refuse("ValidationError", format, args...) }

func violates(field, constraint string) *refusal {
	return invalid("1 validation error detected: Value at '%s' failed to satisfy constraint: Member must %s", field, constraint)
}

// element is XML: any number of elements.
type element string

// text leaves out an element that has no value.
func text(name, value string) element {
	if value == "" {
		return ""
	}
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(value)) // A Builder does not fail.
	return group(name, element(escaped.String()))
}

// textOrEmpty is for a value that is present even when it is empty.
func textOrEmpty(name, value string) element {
	if value == "" {
		return group(name)
	}
	return text(name, value)
}

func moment(name string, at time.Time) element {
	if at.IsZero() {
		return ""
	}
	return text(name, at.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func group(name string, children ...element) element {
	var inner strings.Builder
	for _, child := range children {
		inner.WriteString(string(child))
	}
	return element("<" + name + ">" + inner.String() + "</" + name + ">")
}

func member(children ...element) element { return group("member", children...) }

// page counts its token from the list's end, so that new events do not shift the later pages.
func (r request) page(name string, members []element) (element, *refusal) {
	if r.Has("NextToken") {
		left, err := strconv.Atoi(strings.TrimPrefix(r.Get("NextToken"), name))
		if err != nil || left < 1 || left > len(members) {
			return "", invalid("Invalid NextToken")
		}
		members = members[len(members)-left:]
	}
	if len(members) <= pageSize {
		return group(name, members...), nil
	}
	return group(name, members[:pageSize]...) + text("NextToken", name+strconv.Itoa(len(members)-pageSize)), nil
}

func newID() string {
	var id [16]byte
	rand.Read(id[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
