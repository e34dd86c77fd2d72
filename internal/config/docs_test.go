package config

import (
	"os"
	"regexp"
	"testing"
)

func TestSettingsReferenceMatchesTheCode(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(ETCDINIT_\\w+|ETCD_ROOT_PASSWORD)`(, `_FILE`)? \\| (?:`(.*?)` )?\\|").FindAllStringSubmatch(string(page), -1) {
		if documented[row[1]] = row[3]; row[2] != "" {
			documented[row[1]+"_FILE"] = ""
		}
	}
	for _, v := range Variables() {
		if fallback, listed := documented[v.Name]; !listed || fallback != v.Default {
			t.Errorf("docs/settings.md needs a row for %s with the default %q", v.Name, v.Default)
		}
		delete(documented, v.Name)
	}
	for name := range documented {
		t.Errorf("docs/settings.md lists %s, which does not exist", name)
	}
}
