package aws

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestParseObject(t *testing.T) {
	for address, want := range map[string]Object{
		"s3://b/a+b/c.yaml":                                      {Bucket: "b", Key: "a+b/c.yaml"},
		"https://s3.amazonaws.com/b/k":                           {Bucket: "b", Key: "k"},
		"https://s3-eu-west-1.amazonaws.com/b/k":                 {Region: "eu-west-1", Bucket: "b", Key: "k"},
		"https://a.s3.b.s3.us-gov-west-1.amazonaws.com/x+y%2Bz":  {Region: "us-gov-west-1", Bucket: "a.s3.b", Key: "x y+z"},
		"https://b.s3.cn-north-1.amazonaws.com.cn/k?versionId=7": {Region: "cn-north-1", Bucket: "b", Key: "k", Version: "7"},
	} {
		if got, err := ParseObject(address); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", address, got, err)
		}
	}
	for _, address := range []string{"", "s3://b", "https://b.s3.amazonaws.com/", "https://b.s3.amazonaws.com.example.org/k?X-Amz-Signature=hush"} {
		if _, err := ParseObject(address); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func checkURLNamesItsObject(t *testing.T, key string) {
	t.Helper()
	want := Object{Region: "eu-west-1", Bucket: "b", Key: "k" + key, Version: key}
	if got, err := ParseObject(Session{}.URL(want)); got != want || err != nil {
		t.Fatalf("%+v became %+v, %v", want, got, err)
	}
}

func TestAURLNamesItsObject(t *testing.T) {
	pieces, random := []string{"a", "/", "+", " ", "%", "%2F", "?", "#", "é", "&", "..", "\n"}, rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		var key strings.Builder
		for range random.IntN(6) {
			key.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkURLNamesItsObject(t, key.String())
	}
}

func FuzzObjectURL(f *testing.F) {
	f.Add("a+b %2F?")
	f.Fuzz(checkURLNamesItsObject)
}
