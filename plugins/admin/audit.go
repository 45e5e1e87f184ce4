package admin

import (
	"time"

	"github.com/mortise/mortise/sdk"
)

type auditLogInput struct {
	Principal string    `json:"principal,omitzero" jsonschema:"A username; an agent's is agent-<name>"`
	Tool      string    `json:"tool,omitzero"`
	RunID     string    `json:"run_id,omitzero"`
	Outcome   string    `json:"outcome,omitzero" jsonschema:"ok, refused, or an error code"`
	Since     time.Time `json:"since,omitzero"`
	Until     time.Time `json:"until,omitzero"`
	sdk.Backward
}

type auditLogResult struct {
	Entries []sdk.Entry `json:"entries"`
	sdk.More
}

func auditLog(tx *sdk.Tx, in auditLogInput) (auditLogResult, error) {
	page, err := tx.Entries(sdk.EntryFilter{
		Principal: in.Principal,
		Tool:      in.Tool,
		RunID:     in.RunID,
		Outcome:   in.Outcome,
		Since:     in.Since,
		Until:     in.Until,
	}, in.Backward)
	return auditLogResult{Entries: page.Items, More: page.More}, err
}

func siteMetrics(tx *sdk.Tx, _ struct{}) (sdk.Metrics, error) { return tx.Metrics() }
