package aws

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Object is a file in S3. Region is "" if its address does not say.
type Object struct {
	Region, Bucket, Key, Version string
}

var s3Host = regexp.MustCompile(`^(?:(.+)\.)?s3(?:-fips)?(?:\.dualstack)?(?:[.-]([a-z]{2,4}(?:-[a-z]+)+-\d+))?\.amazonaws\.com(?:\.cn)?$`)

// ParseObject reads an object's URL, with the bucket in its host or its path, or s3://BUCKET/KEY.
func ParseObject(address string) (o Object, err error) {
	if rest, isS3 := strings.CutPrefix(address, "s3://"); isS3 {
		o.Bucket, o.Key, _ = strings.Cut(rest, "/")
	} else if parsed, err := url.Parse(address); err == nil && parsed.Scheme == "https" {
		if host := s3Host.FindStringSubmatch(strings.ToLower(parsed.Host)); host != nil {
			// The console writes a space as a plus sign, and S3 reads it so.
			key, _ := url.PathUnescape(strings.ReplaceAll(strings.TrimPrefix(parsed.EscapedPath(), "/"), "+", " "))
			if o = (Object{host[2], host[1], key, parsed.Query().Get("versionId")}); o.Bucket == "" {
				o.Bucket, o.Key, _ = strings.Cut(key, "/")
			}
		}
	}
	if o.Bucket == "" || o.Key == "" {
		// Its query may be a signature.
		address, _, _ = strings.Cut(address, "?")
		return o, fmt.Errorf("%q is not the address of an object in S3; write https://BUCKET.s3.REGION.amazonaws.com/KEY", address)
	}
	return o, nil
}

// URL is the object's address for another service to read.
func (s Session) URL(o Object) string {
	region := cmp.Or(o.Region, s.Region)
	address := url.URL{Scheme: "https", Host: "s3." + region + ".amazonaws.com", Path: "/" + o.Bucket + "/" + o.Key}
	if strings.HasPrefix(region, "cn-") {
		address.Host += ".cn"
	}
	address.RawPath = strings.ReplaceAll(address.EscapedPath(), "+", "%2B")
	if o.Version != "" {
		address.RawQuery = url.Values{"versionId": {o.Version}}.Encode()
	}
	return address.String()
}

func (s Session) bucketOf(o Object) *s3.Client {
	return s3.NewFromConfig(s.Config, func(options *s3.Options) { options.Region = cmp.Or(o.Region, s.Region) })
}

// Read returns an object that has at most limit bytes.
func (s Session) Read(ctx context.Context, o Object, limit int64) ([]byte, error) {
	found, err := s.bucketOf(o).GetObject(ctx, &s3.GetObjectInput{Bucket: &o.Bucket, Key: &o.Key, VersionId: Optional(o.Version)})
	if err != nil {
		return nil, fmt.Errorf("reading %s in the bucket %s: %w", o.Key, o.Bucket, err)
	}
	defer found.Body.Close()
	content, err := io.ReadAll(io.LimitReader(found.Body, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("%s in the bucket %s has more than %d bytes, which is the limit", o.Key, o.Bucket, limit)
	}
	return content, err
}

// Lend puts an object in place until the function that it returns is called.
func (s Session) Lend(ctx context.Context, o Object, content string) (remove func() error, err error) {
	client := s.bucketOf(o)
	put, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: &o.Bucket, Key: &o.Key, Body: strings.NewReader(content)})
	if err != nil {
		return nil, fmt.Errorf("writing to the bucket %s: %w", o.Bucket, err)
	}
	return func() error {
		_, err := client.DeleteObject(context.WithoutCancel(ctx), &s3.DeleteObjectInput{Bucket: &o.Bucket, Key: &o.Key, VersionId: put.VersionId})
		return err
	}, nil
}
