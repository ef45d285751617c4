package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/berth-cd/berth/internal/cli/view"
)

func (c *cli) hostCommand() *cobra.Command {
	return parent("host", "List and forget the recorded keys of SSH hosts",
		&cobra.Command{Use: "list", Short: "List the host keys that were recorded on first use", Args: arguments(0, 0), RunE: c.withApp(c.listHosts)},
		&cobra.Command{Use: "forget HOST[:PORT]", Short: "Accept whichever key a rebuilt host shows next", Args: arguments(1, 1), RunE: c.withApp(c.forgetHost)},
	)
}

func (c *cli) listHosts(ctx context.Context, _ []string) error {
	hosts, err := c.app.Hosts(ctx)
	if err != nil {
		return err
	}
	return c.report(hosts, func(w io.Writer) {
		var rows [][]string
		for _, host := range hosts {
			rows = append(rows, []string{host.Host, host.Fingerprint})
		}
		view.Table(w, "No host keys are recorded.", []string{"HOST", "FINGERPRINT"}, rows)
	})
}

func (c *cli) forgetHost(ctx context.Context, args []string) error {
	hosts, err := c.app.ForgetHost(ctx, args[0])
	if err != nil {
		return err
	}
	return c.report(hosts, func(w io.Writer) {
		for _, host := range hosts {
			fmt.Fprintf(w, "Forgot the key %s of %s.\n", host.Fingerprint, host.Host)
		}
	})
}
