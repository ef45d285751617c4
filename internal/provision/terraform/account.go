package terraform

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-cd/berth/internal/ledger"
)

// accountFields has, for the data sources that say whose credentials are in use, the attribute that names the account.
var accountFields = map[string]string{
	"aws_caller_identity":   "account_id",
	"azurerm_client_config": "subscription_id",
	"google_client_config":  "project",
}

// account is the cloud account that an object says it is in, or "".
func (o object) account() string {
	if field := accountFields[o.Type]; field != "" {
		account, _ := o.Values[field].(string)
		return account
	}
	arn, _ := o.Values["arn"].(string)
	if parts := strings.Split(arn, ":"); o.isManaged() && len(parts) > 5 {
		return parts[4]
	}
	return ""
}

// uid tells a Kubernetes object from its namesakes. It is "" for anything else.
func (o object) uid() string {
	metadata := partsOf(partsOf(o.Values["metadata"])["[0]"])
	uid, _ := metadata[".uid"].(string)
	return uid
}

// isRemote reports whether only a service, and so only the right credentials, can say that the object exists.
func isRemote(typ string) bool {
	provider, _, _ := strings.Cut(typ, "_")
	return !slices.Contains([]string{"local", "null", "random", "tls", "time", "terraform", "archive"}, provider)
}

// typeOf returns the resource type in an address.
func typeOf(address string) string {
	parts := strings.Split(withoutKeys(address), ".")
	return parts[max(len(parts)-2, 0)]
}

// refuseOtherAccount compares the accounts that a state names with those that its refresh has found.
func refuseOtherAccount(key ledger.Key, recorded, refreshed map[string]object) error {
	for _, address := range slices.Sorted(maps.Keys(recorded)) {
		if was, now := recorded[address].account(), refreshed[address].account(); was != "" && now != "" && was != now {
			return fmt.Errorf("%s was applied in the account %s, but today's credentials lead to %s, by %s; use credentials for %[2]s", key, was, now, address)
		}
	}
	return nil
}

// refuseVanished stops a teardown that finds none of its objects in some service. With the wrong
// credentials it would forget them, and leave them running.
func refuseVanished(key ledger.Key, own []string, recorded, refreshed map[string]object) error {
	lost, found := map[string][]string{}, map[string]bool{}
	for _, address := range own {
		was, inState := recorded[address]
		if !inState || !isRemote(was.Type) {
			continue
		}
		provider, _, _ := strings.Cut(was.Type, "_")
		if now, exists := refreshed[address]; exists && !isNamesake(was, now) {
			found[provider] = true
		} else {
			lost[provider] = append(lost[provider], address)
		}
	}
	for _, provider := range slices.Sorted(maps.Keys(lost)) {
		if found[provider] {
			continue
		}
		where := "another account or cluster"
		if at := slices.IndexFunc(lost[provider], func(address string) bool { return recorded[address].account() != "" }); at >= 0 {
			where = "another account than " + recorded[lost[provider][at]].account() + ", or another region"
		}
		return fmt.Errorf("none of the %s objects that Berth made under %s can be found (%s), so today's credentials probably lead to %s, and nothing was removed; "+
			"use the credentials that made them or, if they really are gone, drop them from the state: `berth state pull %s`, the tool's `state rm`, and `berth state push %[5]s`",
			provider, key, strings.Join(lost[provider], ", "), where, key.Selector())
	}
	return nil
}

func isNamesake(was, now object) bool {
	return was.uid() != "" && now.uid() != "" && was.uid() != now.uid()
}

// refuseUnwritten stops a teardown whose backend has a state that nothing was ever applied to. The
// backend itself may be in the account or cluster that the credentials pick.
func (w *workdir) refuseUnwritten(ctx context.Context, own []string) error {
	if w.held() || !slices.ContainsFunc(own, func(address string) bool { return isRemote(typeOf(address)) }) {
		return nil
	}
	printed, err := w.read(ctx, command{name: "pull", verb: "state pull"})
	if err != nil {
		return err
	}
	// A state that was applied and then emptied has been written at least twice.
	if pulled, _ := parseState(printed); pulled.Serial > 1 {
		return nil
	}
	return fmt.Errorf("the backend has no state for %s, so today's credentials probably lead to another account or cluster, and nothing was removed; "+
		"use the credentials that made it or, if all of it really is gone, run a %sDestroy of type InheritFromApply", w.key, family(w.key.Unit != ""))
}
