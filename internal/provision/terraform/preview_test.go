package terraform

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-cd/berth/internal/step"
)

func TestForeseenOutputsOfAUnit(t *testing.T) {
	f := foresight{Unit: &unitConfig{Tree: "live", All: true}, Printed: []byte(`{"format_version": "1.2",
		"prior_state": {"format_version": "1.0", "values": {"outputs": {"untargeted": {"value": 12345678901234567890}, "dropped": {"value": 1}}}},
		"output_changes": {
			"dropped": {"actions": ["delete"], "before": 1},
			"db": {"actions": ["create"], "after": {"password": "hunter2"}, "after_unknown": {"host": true}, "after_sensitive": true}}}`)}
	f.Forecast.Key.Unit = "live/a"
	if err := f.readOutputs(); err != nil {
		t.Fatal(err)
	}
	db, digits := map[string]any{"password": "hunter2", "host": step.Placeholder}, json.Number("12345678901234567890")
	want := step.Preview{
		Outputs:   map[string]any{"a": map[string]any{"db": db, "untargeted": digits}, "db": db, "untargeted": digits},
		Sensitive: [][]string{{"a", "db", "password"}, {"db", "password"}},
		Unknown:   [][]string{{"a", "db", "host"}, {"db", "host"}},
	}
	if diff := cmp.Diff(want, published([]foresight{f}, false)); diff != "" {
		t.Error(diff)
	}

	f.doubt("it rests on mocks")
	if got := published([]foresight{f}, false); len(got.Unknown) != 4 || got.Sensitive != nil || got.Outputs["untargeted"] != step.Placeholder {
		t.Errorf("a rough plan gives %v", got)
	}
}
