package winrm

import (
	"testing"

	"github.com/berth-cd/berth/internal/step"
)

func TestAFaultIsKnownByItsCodeAlone(t *testing.T) {
	for code, class := range map[uint32]step.Class{
		5:          step.Authorization, // ERROR_ACCESS_DENIED
		109:        step.Unknown,       // ERROR_BROKEN_PIPE
		995:        step.Connectivity,  // ERROR_OPERATION_ABORTED
		1115:       step.Connectivity,  // ERROR_SHUTDOWN_IN_PROGRESS
		0x800703FA: step.Connectivity,  // ERROR_KEY_DELETED
		0x80338029: step.Connectivity,  // ERROR_WSMAN_OPERATION_TIMEDOUT
		0x8033805B: step.Connectivity,  // ERROR_WSMAN_UNEXPECTED_SELECTORS
		0x803381A6: step.Connectivity,  // ERROR_WSMAN_QUOTA_MAX_OPERATIONS
		0x803381AC: step.Authorization, // ERROR_WSMAN_REMOTESHELLS_NOT_ALLOWED
		0x803381E4: step.Connectivity,  // ERROR_WSMAN_QUOTA_MAX_SHELLS_PPQ
	} {
		f := &fault{Subcode: "w:InternalError"}
		f.Detail.Code = decimal(int64(code))
		wantFailure(t, f.classified(), class, f.Detail.Code)
	}
}
