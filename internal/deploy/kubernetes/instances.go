package kubernetes

import (
	"math"
	"strconv"
	"strings"

	"github.com/berth-cd/berth/internal/diag"
	"github.com/berth-cd/berth/internal/tree"
)

// instanceSelection is a number of pods, or a share of some.
type instanceSelection struct {
	Type string `json:"type" required:"true" enum:"Count,Percentage" doc:"Which key of spec counts."`
	Spec struct {
		Count      int    `json:"count,omitempty" doc:"The number of pods."`
		Percentage string `json:"percentage,omitempty" doc:"Their share, rounded to the nearest pod. Above zero, it is at least one."`
	} `json:"spec" required:"true" doc:"How many pods."`
}

// maxPercentage keeps a slip of the finger from asking for millions of pods.
const maxPercentage = 10000

// Validate checks the key that the type calls for.
func (s *instanceSelection) Validate(n *tree.Node, faults *diag.List) {
	key := strings.ToLower(s.Type)
	value := n.Get("spec").Get(key)
	percentage, err := s.percentage()
	switch {
	case n.HasUnknown():
	case value.IsEmpty():
		faults.Errorf(n.Where("spec"), diag.Required, "an instanceSelection of type %s has no %s; add it", s.Type, key)
	case key == "count" && (s.Spec.Count < 0 || s.Spec.Count > math.MaxInt32):
		faults.Errorf(value.At, diag.Invalid, "count is %d; give a number of pods, from 0", s.Spec.Count)
	case key == "percentage" && (err != nil || math.IsNaN(percentage) || percentage < 0 || percentage > maxPercentage):
		faults.Errorf(value.At, diag.Invalid, "percentage is %q; give a number from 0 to %d", s.Spec.Percentage, maxPercentage)
	}
}

func (s instanceSelection) percentage() (float64, error) {
	return strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(s.Spec.Percentage, "%")), 64)
}

func (s instanceSelection) isShare() bool { return s.Type == "Percentage" }

// of returns how many pods the selection comes to, for a workload that has some.
func (s instanceSelection) of(total int64) int64 {
	percentage, _ := s.percentage()
	switch {
	case !s.isShare():
		return int64(s.Spec.Count)
	case percentage == 0:
		return 0
	}
	return max(1, int64(math.Round(percentage*float64(total)/100)))
}
