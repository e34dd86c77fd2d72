package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/etcd-init/etcd-init/internal/config"
)

// Census is what Kubernetes knows about the members.
type Census struct {
	Replicas int
	// Unborn lists the ordinals that provably never had a volume.
	Unborn []int
	// Leftover lists the ordinals beyond Replicas whose claims or pods may hold data.
	Leftover []int
	// Absences says, by ordinal, why a pod is not running and what frees it.
	Absences map[int]string
}

type metadata struct {
	Name              string     `json:"name"`
	UID               string     `json:"uid"`
	DeletionTimestamp *time.Time `json:"deletionTimestamp"`
}

type statefulSet struct {
	Spec struct {
		Replicas *int `json:"replicas"`
		Ordinals struct {
			Start int `json:"start"`
		} `json:"ordinals"`
		Claims []struct {
			Metadata metadata `json:"metadata"`
		} `json:"volumeClaimTemplates"`
		Template struct {
			Spec struct {
				Containers []struct {
					Mounts []struct {
						Name string `json:"name"`
						Path string `json:"mountPath"`
					} `json:"volumeMounts"`
				} `json:"containers"`
				Volumes []struct {
					Name     string           `json:"name"`
					EmptyDir *json.RawMessage `json:"emptyDir"`
				} `json:"volumes"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// dataVolume finds what is mounted at the data directory: a claim template, an emptyDir, or neither.
func (s statefulSet) dataVolume(dataDir string) (claim string, emptyDir bool) {
	var name, deepest string
	for _, container := range s.Spec.Template.Spec.Containers {
		for _, mount := range container.Mounts {
			if at := path.Clean(mount.Path); strings.HasPrefix(dataDir+"/", at+"/") && len(at) > len(deepest) {
				name, deepest = mount.Name, at
			}
		}
	}
	for _, template := range s.Spec.Claims {
		if template.Metadata.Name == name {
			return name, false
		}
	}
	for _, volume := range s.Spec.Template.Spec.Volumes {
		emptyDir = emptyDir || volume.Name == name && volume.EmptyDir != nil
	}
	return "", emptyDir
}

func (c *Client) statefulSet(ctx context.Context) (statefulSet, error) {
	set, err := fetch[statefulSet](ctx, c.request(http.MethodGet, "/apis/apps/v1", "statefulsets").Name(c.set.Name))
	if err == nil && (set.Spec.Replicas == nil || set.Spec.Ordinals.Start != 0) {
		err = errors.New("the StatefulSet must have a replica count, and ordinals that start at 0")
	}
	return set, err
}

// Replicas reads the StatefulSet's replica count as it is now.
func (c *Client) Replicas(ctx context.Context) (int, error) {
	set, err := c.statefulSet(ctx)
	if err != nil {
		return 0, err
	}
	return *set.Spec.Replicas, nil
}

// Census also reads the claims, and the pods of the given ordinals.
func (c *Client) Census(ctx context.Context, silent []int) (Census, error) {
	set, err := c.statefulSet(ctx)
	if err != nil {
		return Census{}, err
	}
	census := Census{Replicas: *set.Spec.Replicas, Absences: map[int]string{}}
	template, emptyDir := set.dataVolume(c.dataDir)
	if template != "" {
		if err := c.countClaims(ctx, template+"-"+c.set.Name, &census); err != nil {
			return Census{}, err
		}
	}
	// Without claims, a pod that is being scaled away holds the only sign of its data.
	for ordinal := census.Replicas; template == "" && ordinal < census.Replicas+2; ordinal++ {
		if _, err := c.pod(ctx, c.set.Seat(ordinal).Name); err == nil {
			census.Leftover = append(census.Leftover, ordinal)
		}
	}
	for _, ordinal := range silent {
		name := c.set.Seat(ordinal).Name
		// Without the pod there is only less to say, so an error here is none.
		if p, err := c.pod(ctx, name); err == nil {
			census.Absences[ordinal] = p.absence(c.namespace, template)
			if emptyDir && p.Spec.NodeName == "" && ordinal < census.Replicas {
				census.Unborn = append(census.Unborn, ordinal)
			}
		}
	}
	return census, nil
}

type claim struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		VolumeName    string           `json:"volumeName"`
		Selector      *json.RawMessage `json:"selector"`
		DataSource    *json.RawMessage `json:"dataSource"`
		DataSourceRef *json.RawMessage `json:"dataSourceRef"`
	} `json:"spec"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}

// neverBound is false for a claim that waits for a particular volume or snapshot, which may hold data.
func (c claim) neverBound() bool {
	s := c.Spec
	return c.Status.Phase == "Pending" && s.VolumeName == "" && s.Selector == nil && s.DataSource == nil && s.DataSourceRef == nil
}

func (c *Client) countClaims(ctx context.Context, stem string, census *Census) error {
	for next := ""; ; {
		page, err := fetch[struct {
			Metadata struct {
				Continue string `json:"continue"`
			} `json:"metadata"`
			Items []claim `json:"items"`
		}](ctx, c.request(http.MethodGet, "/api/v1", "persistentvolumeclaims").Param("limit", "200").Param("continue", next))
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			switch name, ordinal, _ := config.SplitOrdinal(item.Metadata.Name); {
			case name != stem:
			case ordinal < census.Replicas && item.neverBound():
				census.Unborn = append(census.Unborn, ordinal)
			case ordinal >= census.Replicas && !item.neverBound():
				census.Leftover = append(census.Leftover, ordinal)
			}
		}
		if next = page.Metadata.Continue; next == "" {
			slices.Sort(census.Leftover)
			return nil
		}
	}
}

type pod struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		Conditions []struct {
			Type    string `json:"type"`
			Status  string `json:"status"`
			Message string `json:"message"`
		} `json:"conditions"`
	} `json:"status"`
}

func (c *Client) pod(ctx context.Context, name string) (pod, error) {
	return fetch[pod](ctx, c.request(http.MethodGet, "/api/v1", "pods").Name(name))
}

// absence is empty for a pod that Kubernetes has no explanation for.
func (p pod) absence(namespace, claimTemplate string) string {
	name := p.Metadata.Name
	release := fmt.Sprintf("`kubectl -n %s delete pod %s --force`", namespace, name)
	if claimTemplate != "" {
		release = fmt.Sprintf("`kubectl -n %s delete pvc %s-%s --wait=false`, which gives up that copy of the data, then %s", namespace, claimTemplate, name, release)
	}
	if end := p.Metadata.DeletionTimestamp; end != nil && time.Since(*end) > 0 {
		return fmt.Sprintf("its pod is stuck terminating on node %s; if that node is gone for good, run %s", p.Spec.NodeName, release)
	}
	for _, condition := range p.Status.Conditions {
		if condition.Type != "PodScheduled" || condition.Status != "False" {
			continue
		}
		why, _, _ := strings.Cut(condition.Message, " preemption:")
		if lower := strings.ToLower(why); strings.Contains(lower, "volume") && strings.Contains(lower, "node affinity") {
			return "its volume is tied to a node that cannot take its pod; uncordon that node, or if it is gone for good run " + release
		}
		return "its pod cannot be scheduled: " + why
	}
	return ""
}
