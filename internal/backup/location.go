package backup

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// No error in this file quotes its input or wraps net/url's, which do: people
// type credentials into URLs.
var errCredentialsInURL = errors.New("must not hold credentials; set ETCDINIT_S3_ACCESS_KEY and ETCDINIT_S3_SECRET_KEY")

// location is a key or prefix in a bucket or, with no bucket, an absolute path.
type location struct {
	bucket string
	path   string
}

func parseStoreURL(text string) (location, error) {
	text = strings.TrimSpace(text)
	if strings.ContainsAny(text, "?#") {
		return location{}, errors.New("takes no query (?) or fragment (#); the S3 options are the ETCDINIT_S3_* settings")
	}
	scheme, rest, _ := strings.Cut(text, "://")
	switch strings.ToLower(scheme) {
	case "file":
		return parseFileURL(text)
	case "s3":
		return parseBucketAndKey(rest)
	default:
		return location{}, errors.New("must be file:///dir or s3://bucket/prefix")
	}
}

func parseFileURL(text string) (location, error) {
	u, err := url.Parse(text)
	if err != nil {
		return location{}, errors.New("is not a valid URL; write % as %25")
	}
	if u.User != nil || (u.Host != "" && u.Host != "localhost") || !filepath.IsAbs(u.Path) {
		return location{}, errors.New("needs an absolute path after file://, as in file:///backups")
	}
	return location{path: filepath.Clean(u.Path)}, nil
}

// parseBucketAndKey takes the key literally, as the AWS command line does.
func parseBucketAndKey(text string) (location, error) {
	bucket, key, _ := strings.Cut(text, "/")
	// A secret key may hold a slash, which moves the @ into what looks like the key.
	if strings.Contains(bucket, "@") || (strings.Contains(bucket, ":") && strings.Contains(key, "@")) {
		return location{}, errCredentialsInURL
	}
	if s3utils.CheckValidBucketName(bucket) != nil {
		return location{}, errors.New("needs a valid bucket name after s3://; the server goes in ETCDINIT_S3_ENDPOINT")
	}
	key = strings.Trim(key, "/")
	if key == "" {
		return location{bucket: bucket}, nil
	}
	for segment := range strings.SplitSeq(key, "/") {
		// Servers and proxies disagree on whether these are resolved.
		if segment == "" || segment == "." || segment == ".." {
			return location{}, errors.New(`must not have "//", "." or ".." in its path`)
		}
	}
	return location{bucket: bucket, path: key}, nil
}

func parseEndpoint(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "@") {
		return nil, errCredentialsInURL
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("must be a host, or an http:// or https:// URL")
	}
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("takes no path or query; the bucket goes in ETCDINIT_BACKUP_URL")
	}
	return u, nil
}
