package main

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/spf13/cobra"
)

// format is the value of --output.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "text|json" }

func (f *format) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("it must be text or json")
	}
	*f = format(value)
	return nil
}

func outputFlag(cmd *cobra.Command) *format {
	f := format("text")
	cmd.Flags().VarP(&f, "output", "o", "how to print the result")
	return &f
}

// report prints result as JSON, or calls text.
func report[T any](f *format, result T, text func()) error {
	if *f == "text" {
		text()
		return nil
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
