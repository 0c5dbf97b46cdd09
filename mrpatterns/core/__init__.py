"""The kernel. Each folder imports only those after it: job, records, formulas, flow."""
