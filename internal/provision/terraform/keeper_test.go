package terraform

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-cd/berth/internal/ledger"
	"github.com/berth-cd/berth/internal/step"
)

func TestDifferences(t *testing.T) {
	const printed = `{"format_version": "1.2", "resource_changes": [{"address": "x.a", "mode": "managed", "change": {
		"actions": ["delete", "create"],
		"before": {"id": "1", "size": 12345678901234567891, "note": "", "ports": [1], "tags": {"own": "a", "new": "b"}, "keys": ["k", "l"], "rules": [{"to": "x"}]},
		"after": {"size": 12345678901234567890, "note": null, "ports": [1, 2], "tags": {"own": "a"}, "keys": ["k"], "rules": [{"to": "y"}]},
		"after_unknown": {"id": true}, "before_sensitive": {"keys": [false, true]}, "after_sensitive": {}}}]}`
	got, err := differencesIn([]byte(printed), nil)
	want := []step.Difference{
		{Address: "x.a", Field: "keys", Released: withheldValue, Live: withheldValue},
		{Address: "x.a", Field: "ports", Released: "[1,2]", Live: "[1]"},
		{Address: "x.a", Field: "rules[0].to", Released: "y", Live: "x"},
		{Address: "x.a", Field: "size", Released: "12345678901234567890", Live: "12345678901234567891"},
		{Address: "x.a", Field: "tags.new", Released: unsetValue, Live: "b"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOtherAccountsAreRefused(t *testing.T) {
	type objects = map[string]object
	role := func(account string) object {
		return object{Mode: "managed", Type: "aws_iam_role", Values: map[string]any{"arn": "arn:aws:iam::" + account + ":role/app"}}
	}
	caller := func(account string) object {
		return object{Mode: "data", Type: "aws_caller_identity", Values: map[string]any{"account_id": account}}
	}
	file, record := object{Mode: "managed", Type: "local_file"}, object{Mode: "managed", Type: "dns_a_record_set"}
	for name, c := range map[string]struct {
		recorded, refreshed objects
		says                string
	}{
		"some vanished":       {objects{"a": role("111"), "b": role("111"), "c": file}, objects{"a": role("111")}, ""},
		"a namesake":          {objects{"a": role("111")}, objects{"a": role("222")}, "in the account 111, but today's credentials lead to 222"},
		"another caller":      {objects{"me": caller("111")}, objects{"me": caller("222")}, "lead to 222"},
		"all of one provider": {objects{"a": role("111"), "b": record, "c": file}, objects{"b": record, "c": file}, "another account than 111"},
	} {
		key := ledger.Key{Name: "net"}
		err := refuseOtherAccount(key, c.recorded, c.refreshed)
		if err == nil {
			err = refuseVanished(key, []string{"a", "b", "c"}, c.recorded, c.refreshed)
		}
		if (err == nil) != (c.says == "") || !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestATeardownThatWasCutOffHasRemovedNothingForSure(t *testing.T) {
	history := []ledger.Revision{
		{Environment: "qa", Status: ledger.Good, Changes: []ledger.Change{{Address: "x.a", Action: ledger.Create}}},
		{Destroy: true, Changes: []ledger.Change{{Address: "x.a", Action: ledger.Delete}}},
	}
	if own := teardownOf(history).Own; !slices.Equal(own, []string{"x.a"}) {
		t.Errorf("got %v", own)
	}
	if history[1].Succeeded = true; teardownOf(history).Own != nil {
		t.Error("something is left after a teardown that succeeded")
	}
}
