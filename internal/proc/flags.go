package proc

import (
	"errors"
	"strings"

	"github.com/mattn/go-shellwords"
)

// SplitFlags splits a user's flags into words as a shell would. The example is one of the program's, for an error.
func SplitFlags(text, example string) ([]string, error) {
	parser := shellwords.NewParser()
	words, err := parser.Parse(text)
	if err != nil || parser.Position >= 0 {
		return nil, errors.New("the flags cannot be split into words; close every quotation, and quote any of ;&|<>()")
	}
	if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
		return nil, errors.New("flags start with a dash, as in " + example)
	}
	return words, nil
}
