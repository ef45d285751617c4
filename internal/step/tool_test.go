package step

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"golang.org/x/mod/semver"
)

func TestVersionIn(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, form := range []string{
		"OpenTofu v%s\non linux_amd64", "Terraform v%s-beta1", "terragrunt version v%s", "v%s+g3e5ed4b", "git version %s (Apple Git-146)",
		"git version %s.windows.1", "GNU bash, version %s(1)-release (x86_64-pc-linux-gnu)",
	} {
		for range 50 {
			want := fmt.Sprintf("%d.%d.%d", random.IntN(12), random.IntN(120), random.IntN(120))
			if got := versionIn(fmt.Sprintf(form, want)); got != want {
				t.Fatalf("%q: got %q, want %q", form, got, want)
			}
		}
	}
	if got := versionIn("terragrunt version latest\nbuilt with go 1.24"); got != "" {
		t.Errorf("found the version %q where there is none", got)
	}
}

func FuzzVersionIn(f *testing.F) {
	f.Add("OpenTofu v1.11.5")
	f.Fuzz(func(t *testing.T, printed string) {
		if version := versionIn(printed); version != "" && !semver.IsValid("v"+version) {
			t.Errorf("%q cannot be compared", version)
		}
	})
}
