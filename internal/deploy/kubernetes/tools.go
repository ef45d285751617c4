package kubernetes

import (
	"context"

	"github.com/berth-cd/berth/internal/deploy/kubernetes/chart"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/infra"
	"github.com/berth-cd/berth/internal/deploy/kubernetes/service"
	"github.com/berth-cd/berth/internal/step"
)

var helmTool = step.Tool{Name: "helm", Find: chart.Find, Args: []string{"version", "--short"}, Least: "3.13"}

// Prerequisites returns Helm, for any service that has a chart, and the clusters that no connector stands for.
func Prerequisites() step.Prerequisites {
	return step.Prerequisites{Tools: []step.Tool{helmTool}, Of: func(_ context.Context, _ *step.Env, piece step.Piece) []step.Need {
		if s, isService := piece.Typed.(service.Spec); isService && len(service.Spec{Manifests: s.Manifests}.OfType(service.Chart)) > 0 {
			return []step.Need{helmTool.Need()}
		}
		return infra.Needs(piece)
	}}
}
