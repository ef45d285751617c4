package sshhost

import (
	"errors"
	"strconv"
	"strings"
)

// quote makes one word of a shell from any text without a NUL.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// quotePath gives a word for an absolute path, which no command can take for an option.
func quotePath(path string) (string, error) {
	switch {
	case path == "" || strings.ContainsRune(path, 0):
		return "", errors.New("a path cannot be empty or hold a NUL character")
	case path[0] == '/':
		return quote(path), nil
	}
	return `"${HOME:?}"/` + quote(path), nil
}

// unquote reads what Bash's `printf %q` writes in the C locale.
func unquote(word string) (string, bool) {
	if word == "''" {
		return "", true
	}
	word, escapes := strings.CutPrefix(word, "$'")
	if escapes {
		if word, escapes = strings.CutSuffix(word, "'"); !escapes {
			return "", false
		}
	}
	var text []byte
	for word != "" {
		switch {
		case word[0] != '\\':
			text, word = append(text, word[0]), word[1:]
		case len(word) == 1:
			return "", false
		case !escapes:
			text, word = append(text, word[1]), word[2:]
		case word[1] == 'E':
			text, word = append(text, '\x1b'), word[2:]
		default:
			value, _, rest, err := strconv.UnquoteChar(word, '\'')
			if err != nil {
				return "", false
			}
			text, word = append(text, byte(value)), rest
		}
	}
	return string(text), true
}
