package step

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Machine is what the machine that runs a call lends to it.
type Machine struct {
	// Dir is the call's private folder. It survives a crash, and is erased when the call returns.
	Dir string
	// Cache is a folder that calls share. It is not encrypted, so nothing of a user's goes there.
	Cache string
	// Fixed is a private folder for working copies that must be at the same path in every run. Whoever
	// puts one there locks its key, gives it an OwnerFile, and moves it into Dir before returning.
	Fixed string
	// Shared is nil outside a run.
	Shared *Shared
	// Grace is how long a provisioner may take to stop in good order before it is killed.
	Grace time.Duration
	// Transient says that the data folder will vanish with the machine, as on a CI runner.
	Transient bool
	// Name is the machine's host name.
	Name      string
	Breakdown *Breakdown
}

// OwnerFile, in a working copy in Fixed, has the path in its call's folder to which it is to be moved.
const OwnerFile = "owner"

// InFixed runs work that puts a working copy in Fixed or takes another's out, while nobody else does.
func InFixed(fixed string, work func() error) error {
	lock := flock.New(fixed, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(work(), lock.Close())
}

// refugePrefix starts folders that are in memory.
const refugePrefix = "/dev/shm/berth-refuge-"

// OfferRefuge makes a path lead to a place that a full disk does not take away, if the system has one.
func OfferRefuge(path string) {
	WithdrawRefuge(path)
	dir, err := os.MkdirTemp(filepath.Dir(refugePrefix), filepath.Base(refugePrefix))
	if err == nil && os.Symlink(filepath.Join(dir, filepath.Base(path)), path) != nil {
		_ = os.Remove(dir)
	}
}

// WithdrawRefuge erases the refuge that a path leads to, if it leads to one.
func WithdrawRefuge(path string) {
	if target, _ := os.Readlink(path); strings.HasPrefix(filepath.Clean(target), refugePrefix) {
		_ = os.Remove(target)
		_ = os.Remove(filepath.Dir(target))
		_ = os.Remove(path)
	}
}
