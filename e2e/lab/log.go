package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (m *Member) logFile() string { return filepath.Join(m.Home, "log") }

// Log is everything that the member's processes have written.
func (m *Member) Log() string {
	content, _ := os.ReadFile(m.logFile())
	return string(content)
}

// ForgetLog makes Said and WaitFor look only at what is written from now on.
func (m *Member) ForgetLog() { m.logOffset = len(m.Log()) }

// Said lists etcd-init's own log lines, whole.
func (m *Member) Said() []string {
	var lines []string
	for line := range strings.Lines(m.Log()[m.logOffset:]) {
		if strings.Contains(line, `"logger":"etcd-init"`) || strings.Contains(line, "\tetcd-init\t") ||
			strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "etcd-init:") {
			lines = append(lines, strings.TrimRight(line, "\n"))
		}
	}
	return lines
}

// HasSaid reports whether one of those lines has the text in it.
func (m *Member) HasSaid(text string) bool {
	return strings.Contains(strings.Join(m.Said(), "\n"), text)
}

// WaitFor waits until etcd-init logs the text.
func (m *Member) WaitFor(text string) {
	m.Cluster.T.Helper()
	Eventually(m.Cluster.T, fmt.Sprintf("%s logs %q", m.Name, text), func() error { return Is(m.HasSaid(text)) })
}

// digest is the end of the log, with only the errors of etcd's own lines. LAB_KEEP=1 keeps the whole.
func (m *Member) digest() string {
	var lines []string
	seen := map[string]bool{}
	for line := range strings.Lines(m.Log()) {
		var entry struct{ Logger, Level, Msg string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Logger != "etcd-init" {
			if seen[entry.Msg] || entry.Level == "info" || entry.Level == "warn" {
				continue
			}
			seen[entry.Msg] = true
			line = line[:min(len(line)-1, 400)] + "\n"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines[max(len(lines)-40, 0):], "")
}
