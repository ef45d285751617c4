// Package examples holds the example that `berth init --example` writes.
package examples

import "embed"

// Site has the folder "site". Hidden files, such as the data of a run there, are left out.
//
//go:embed site
var Site embed.FS
