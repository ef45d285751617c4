package cloudformation

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualListsTheTypesThatHoldData(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/cloudformation.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range dataTypes {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
