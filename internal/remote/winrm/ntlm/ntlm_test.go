package ntlm

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return data
}

// The values of these tests are those of MS-NLMP 4.2.4.
var (
	exampleLogin     = Login{Domain: "Domain", User: "User", Password: "Password"}
	exampleKey       = bytes.Repeat([]byte{0x55}, 16)
	exampleInfo      = unhex("02000c00 44006f006d00610069006e00 01000c00 530065007200760065007200 00000000")
	exampleChallenge = slices.Concat(unhex("4e544c4d53535000 02000000 0c000c0038000000 33828ae2 0123456789abcdef 0000000000000000"+
		"2400240044000000 060070170000000f 530065007200760065007200"), exampleInfo)
)

func TestPublishedExample(t *testing.T) {
	response, baseKey := exampleLogin.respond(unhex("0123456789abcdef"), bytes.Repeat([]byte{0xaa}, 8), make([]byte, 8), exampleInfo)
	for name, c := range map[string]struct {
		got  []byte
		want string
	}{
		"proof":         {response[:16], "68cd0ab851e51c96aabc927bebef6a1c"},
		"base key":      {baseKey, "8de40ccadbc14a82f15cb0ad0de95ca3"},
		"exchanged key": {crypt(stream(baseKey), exampleKey), "c5dad2544fc9799094ce1ce90bc9d03e"},
		"sealed":        {newSession(exampleKey).Seal(wide("Plaintext")), "010000007fb38ec5c55d497600000000 54e50165bf1936dc996020c1811b0f06fb5f"},
	} {
		if !bytes.Equal(c.got, unhex(c.want)) {
			t.Errorf("%s: got %x, want %s", name, c.got, c.want)
		}
	}
}

func TestUnsealRefusesChangesAndReplays(t *testing.T) {
	server := func() *Session { return &Session{out: newDirection(exampleKey, "server-to-client")} }
	sealed := server().Seal([]byte("answer"))
	client := newSession(exampleKey)
	if got, err := client.Unseal(sealed); err != nil || string(got) != "answer" {
		t.Fatalf("got %q, %v", got, err)
	}
	if _, err := client.Unseal(sealed); err == nil {
		t.Error("a replay passed")
	}
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		for _, bad := range [][]byte{changed, sealed[:i]} {
			if _, err := newSession(exampleKey).Unseal(bad); err == nil {
				t.Errorf("%x passed", bad)
			}
		}
	}
}

func TestWeakSecurityIsRefused(t *testing.T) {
	for _, flag := range []uint32{flagSeal, flagExtendedSecurity, flag128, flagKeyExchange} {
		weak := bytes.Clone(exampleChallenge)
		le.PutUint32(weak[20:], le.Uint32(weak[20:])&^flag)
		if _, _, err := exampleLogin.Authenticate(weak); err == nil || !strings.Contains(err.Error(), "128-bit") {
			t.Errorf("without %#x: %v", flag, err)
		}
	}
}

// checkAnswer holds for any challenge: it is refused, or the answer's fields tile its payload.
func checkAnswer(t *testing.T, challenge []byte) (answered bool) {
	message, _, err := exampleLogin.Authenticate(challenge)
	if err != nil {
		return false
	}
	end := 88
	for at := 12; at < 60; at += 8 {
		if int(le.Uint32(message[at+4:])) != end {
			t.Fatalf("the field at %d is misplaced for %x", at, challenge)
		}
		end += int(le.Uint16(message[at:]))
	}
	if end != len(message) {
		t.Fatalf("the fields end at %d of %d for %x", end, len(message), challenge)
	}
	return true
}

func TestDamagedChallenges(t *testing.T) {
	if !checkAnswer(t, exampleChallenge) {
		t.Fatal("the example was refused")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		damaged := bytes.Clone(exampleChallenge)
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		checkAnswer(t, damaged)
		if checkAnswer(t, exampleChallenge[:random.IntN(len(damaged))]) {
			t.Fatal("a challenge that was cut short was answered")
		}
	}
}

func FuzzChallenge(f *testing.F) {
	f.Add(exampleChallenge)
	f.Fuzz(func(t *testing.T, challenge []byte) { checkAnswer(t, challenge) })
}
