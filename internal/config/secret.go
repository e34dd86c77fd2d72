package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Secret is a value or the file that holds it. It prints as its setting's name.
type Secret struct {
	setting, value, file string
}

func newSecret(setting, value, file string) (Secret, error) {
	s := Secret{setting: setting, value: strings.TrimRight(value, "\r\n"), file: Tidy(file)}
	if s.value != "" && s.file != "" {
		return s, Invalid(setting+"_FILE", "%s is set as well: keep one of them", setting)
	}
	return s, nil
}

// IsSet reports whether either form was given.
func (s Secret) IsSet() bool { return s.value != "" || s.file != "" }

func (s Secret) String() string {
	if s.file != "" {
		return s.setting + "_FILE"
	}
	return s.setting
}

// Read reads the file anew, so that a rotated secret needs no restart.
func (s Secret) Read() (string, error) {
	if s.file == "" {
		return s.value, nil
	}
	content, err := os.ReadFile(s.file)
	value := strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n")
	if err == nil && value == "" {
		err = errors.New(s.file + " is empty")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", s, err)
	}
	return value, nil
}
