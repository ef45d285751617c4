package awsserver

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// identity is the holder of an access key. Only a temporary key has a token.
type identity struct {
	account, arn, token string
	expired             bool
}

// AddKey makes an access key that of a user in the account.
func (s *Server) AddKey(accessKey, account string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.identities[accessKey] = &identity{account: account, arn: "arn:aws:iam::" + account + ":user/deployer"}
}

// Expire ends the life of an access key, until it is added again.
func (s *Server) Expire(accessKey string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.identities[accessKey] = &identity{expired: true}
}

func (s *Server) getCallerIdentity(r request) (element, *refusal) {
	return text("Account", r.caller.account) + text("Arn", r.caller.arn) + text("UserId", "AIDA"+r.caller.account), nil
}

var (
	roleARN     = regexp.MustCompile(`^arn:aws:iam::(\d{12}):role/(?:.*/)?([\w+=,.@-]+)$`)
	sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

func (s *Server) assumeRole(r request) (element, *refusal) {
	role := roleARN.FindStringSubmatch(r.Get("RoleArn"))
	if role != nil && strings.Contains(role[2], "external") && r.Get("ExternalId") != "berth-external" {
		return "", forbid("AccessDenied", "User: %s is not authorized to perform: sts:AssumeRole on resource: %s", r.caller.arn, role[0])
	}
	return s.issueKey(r)
}

func (s *Server) assumeRoleWithWebIdentity(r request) (element, *refusal) {
	if len(r.Get("WebIdentityToken")) < 4 {
		return "", violates("webIdentityToken", "have length greater than or equal to 4")
	}
	return s.issueKey(r)
}

func (s *Server) issueKey(r request) (element, *refusal) {
	role, session := roleARN.FindStringSubmatch(r.Get("RoleArn")), r.Get("RoleSessionName")
	seconds, _ := strconv.Atoi(cmp.Or(r.Get("DurationSeconds"), "3600"))
	switch {
	case role == nil:
		return "", invalid("%s is invalid", r.Get("RoleArn"))
	case !sessionName.MatchString(session):
		return "", violates("roleSessionName", "satisfy regular expression pattern: "+sessionName.String())
	case seconds < 900 || seconds > 43200:
		return "", violates("durationSeconds", "have value between 900 and 43200")
	}
	key := "ASIA" + rand.Text()[:16]
	holder := &identity{account: role[1], arn: fmt.Sprintf("arn:aws:sts::%s:assumed-role/%s/%s", role[1], role[2], session), token: rand.Text()}
	s.identities[key] = holder
	return group("Credentials", text("AccessKeyId", key), text("SecretAccessKey", rand.Text()), text("SessionToken", holder.token),
		moment("Expiration", time.Now().Add(time.Duration(seconds)*time.Second))) +
		group("AssumedRoleUser", text("Arn", holder.arn), text("AssumedRoleId", "AROA"+role[1]+":"+session)), nil
}
