package manifest

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/berth-cd/berth/internal/step"
)

// HasPlaceholder reports whether an object of a preview has a value that only the run can tell.
func HasPlaceholder(o *Object) bool {
	return strings.Contains(Format(o)+strings.Join(SecretValues(o), "\n"), step.Placeholder)
}

// SecretValues returns the data of a Secret, decoded and as stored. Any other object, or nil, has none.
func SecretValues(o *Object) []string {
	if o == nil || KindOf(o) != Secret {
		return nil
	}
	var values []string
	data, _ := o.Object["data"].(map[string]any)
	for _, value := range data {
		encoded, _ := value.(string)
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		values = append(values, encoded, string(decoded))
	}
	return values
}

// Redacted returns an object as it may be shown: a Secret has stars for its data. Those of a value
// that differs from an earlier form, if one is given, say so.
func Redacted(o, earlier *Object) *Object {
	if KindOf(o) != Secret {
		return o
	}
	o = o.DeepCopy()
	data := mapAt(o.Object, "data")
	for key, value := range data {
		if data[key] = "***"; earlier != nil && mapAt(earlier.Object, "data")[key] != value {
			data[key] = "*** (changed)"
		}
		if decoded, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value)); strings.Contains(string(decoded), step.Placeholder) {
			data[key] = "*** (" + step.Placeholder + ")"
		}
	}
	return o
}

// normaliseSecret moves stringData into data, because server-side apply never removes a key that
// came in as stringData. It also finds the faults that the API server would quote the data for.
func normaliseSecret(o *Object) error {
	data := map[string]any{}
	for _, section := range []string{"data", "stringData"} {
		entries, isMap := o.Object[section].(map[string]any)
		if !isMap && o.Object[section] != nil {
			return fmt.Errorf("%s must be a map of names to values", section)
		}
		for key, value := range entries {
			text, isText := value.(string)
			if !isText && value != nil {
				return fmt.Errorf("%s.%s must be text; put it in quotes", section, key)
			}
			if section == "stringData" || text == step.Placeholder {
				text = base64.StdEncoding.EncodeToString([]byte(text))
			} else if _, err := base64.StdEncoding.DecodeString(text); err != nil {
				return fmt.Errorf("data.%s is not base64; pipe it through b64enc, or move it to stringData", key)
			}
			data[key] = text
		}
		delete(o.Object, section)
	}
	if len(data) > 0 {
		o.Object["data"] = data
	}
	return nil
}
