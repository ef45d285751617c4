package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/berth-cd/berth/internal/app"
	"github.com/berth-cd/berth/internal/cli/terminal"
)

var checkColours = map[app.CheckStatus]terminal.Colour{
	app.CheckOK: terminal.Green, app.CheckWarning: terminal.Yellow, app.CheckFailed: terminal.Red,
	app.CheckSkipped: terminal.Faint, app.CheckInfo: terminal.Faint,
}

// Checkup prints each check under its area, and then a tally.
func Checkup(w io.Writer, checkup app.Checkup) {
	style, tally, area := terminal.StyleOf(w), map[app.CheckStatus]int{}, ""
	for _, check := range checkup.Checks {
		if check.Area != area {
			area = check.Area
			fmt.Fprintln(w, style.Paint(terminal.Bold, strings.ToUpper(area[:1])+area[1:]))
		}
		tally[check.Status]++
		status := fmt.Sprintf("  %-9s", check.Status)
		text := strings.TrimLeft(indent(check.Name+": "+check.Message, strings.Repeat(" ", len(status))), " ")
		fmt.Fprint(w, style.Paint(checkColours[check.Status], status), style.Paint(terminal.Normal, text))
	}
	fmt.Fprintf(w, "\nFound %s and %s.\n", count(tally[app.CheckFailed], "failure"), count(tally[app.CheckWarning], "warning"))
}
