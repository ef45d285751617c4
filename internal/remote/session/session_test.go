package session

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth-cd/berth/internal/remote"
	"github.com/berth-cd/berth/internal/step"
)

func TestParseAddress(t *testing.T) {
	for written, want := range map[string]string{
		"web1": "web1 0", "Web_1.example.com:2222": "Web_1.example.com 2222", "10.0.0.1:22": "10.0.0.1 22",
		"::1": "::1 0", "[::1]": "::1 0", "[fe80::1%eth0]:22": "fe80::1%eth0 22",
		"": "", "root@web1": "", "ssh://web1": "", "-oProxyCommand=x": "", "web1:0": "", "web1:65536": "", "web1:": "", "a b": "", "web1/x": "",
	} {
		got := ""
		if to, err := ParseAddress(written); err == nil {
			got = fmt.Sprint(to.Host, " ", to.Port)
		}
		if got != want {
			t.Errorf("%q is %q, want %q", written, got, want)
		}
	}
}

// addressSurvives requires that what is accepted can go into a URL or a message as it is.
func addressSurvives(t *testing.T, written string) {
	to, err := ParseAddress(written)
	if err != nil {
		return
	}
	to.Port = max(to.Port, 1)
	if again, err := ParseAddress(net.JoinHostPort(to.Host, strconv.Itoa(to.Port))); err != nil || again != to || strings.ContainsAny(to.Host, " @/?#\n[]") {
		t.Errorf("%q is %+v, and then %+v, %v", written, to, again, err)
	}
}

func TestAddressesSurvive(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(8, 8)), strings.Split("[,],:,::,1,22,.,web,%,@,/, ,-", ",")
	for range 5000 {
		var written strings.Builder
		for range random.IntN(7) {
			written.WriteString(pieces[random.IntN(len(pieces))])
		}
		addressSurvives(t, written.String())
	}
}

func FuzzParseAddress(f *testing.F) {
	f.Add("[fe80::1%eth0]:22")
	f.Fuzz(addressSurvives)
}

type quietHost struct{ step.Host }

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

func (quietHost) OpenLog(_, _ string) io.WriteCloser { return discard{io.Discard} }

func TestWait(t *testing.T) {
	const never = -24 * time.Hour
	dead := step.Fail(step.Connectivity, "refused")
	key := step.Fail(step.Authentication, "%w", remote.ErrKeyRefused)
	password := step.Fail(step.Authentication, "wrong password")
	for name, c := range map[string]struct {
		fault                          error
		provisioned, timeout, patience time.Duration
		upAfter                        time.Duration
		wantSeconds                    int
		want                           step.Class
	}{
		"dead":                   {fault: dead, provisioned: never, wantSeconds: 10, want: step.Connectivity},
		"dead and new":           {fault: dead, provisioned: -time.Minute, wantSeconds: 240, want: step.Connectivity},
		"dead and waited for":    {fault: dead, provisioned: -bootTime, wantSeconds: 10, want: step.Connectivity},
		"the step times out":     {fault: dead, timeout: time.Minute, wantSeconds: 59, want: step.Connectivity},
		"the author's patience":  {fault: dead, patience: 2 * time.Second, wantSeconds: 2, want: step.Connectivity},
		"comes up":               {fault: dead, upAfter: time.Minute, wantSeconds: 60},
		"key of an old host":     {fault: key, provisioned: never, want: step.Authentication},
		"key of a new host":      {fault: key, wantSeconds: 30, want: step.Authentication},
		"key comes late":         {fault: key, upAfter: 3 * time.Second, wantSeconds: 3},
		"password of a new host": {fault: password, want: step.Authentication},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				var deadline time.Time
				if c.timeout > 0 {
					deadline = start.Add(c.timeout)
				}
				err := newWait(start, start.Add(c.provisioned), deadline, c.patience).until(t.Context(), &step.Env{Host: quietHost{}}, func(context.Context) error {
					if c.upAfter > 0 && time.Since(start) >= c.upAfter {
						return nil
					}
					return c.fault
				})
				var class step.Class
				if err != nil {
					class = step.FailureOf(err).Class
				}
				if took := int(time.Since(start) / time.Second); class != c.want || took != c.wantSeconds {
					t.Errorf("got %v after %d s, want the class %q after %d s", err, took, c.want, c.wantSeconds)
				}
			})
		})
	}
}

func TestLastLine(t *testing.T) {
	long := strings.Repeat("x", longestQuoted+1)
	for text, want := range map[string]string{
		"": "", "a\nb\n\n \n": "b", "a\nb": "b", "a\r\nb\r\n": "b", "10%\r100%\n": "100%", "a\n" + long + "\n": "", long + "\nb\n": "b",
	} {
		var whole, bytewise lastLine
		fmt.Fprint(&whole, text)
		for i := range len(text) {
			fmt.Fprint(&bytewise, text[i:i+1])
		}
		if whole.String() != want || bytewise.String() != want {
			t.Errorf("%q ends in %q or %q, want %q", text, whole.String(), bytewise.String(), want)
		}
	}
}
