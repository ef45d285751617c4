package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format returns an object as YAML. It folds no line, which would hide a secret from masking.
func Format(o *Object) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	// An object holds only JSON values, which always have a YAML form.
	_ = encoder.Encode(o.Object)
	_ = encoder.Close()
	return text.String()
}
