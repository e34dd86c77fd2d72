//go:build !failpoints

// Package failpoint lets the end-to-end tests kill a process at an exact step.
// It does nothing unless the binary is built with the failpoints tag.
package failpoint

// Reach marks a step.
func Reach(string) {}
