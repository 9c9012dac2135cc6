package engine

// formerSteps are the steps that the built-in plans have had in a release. Each only
// computed a value, so it has no checkpoint, but a user's script may name it in --redo.
func formerSteps() map[string][]string {
	return map[string][]string{
		"pecdm::provision":    {"common", "install", "install_open"},
		"pecdm::machines":     {"wanted"},
		"pecdm::authorize":    {"lines"},
		"pecdm::install":      {"given", "wanted", "needs", "primary", "at", "early"},
		"pecdm::install_open": {"given", "wanted", "needs", "primary"},
		"pecdm::enrol":        {"requests"},
		"pecdm::catch_up":     {"names"},
		"pecdm::upgrade":      {"wanted", "needs", "at"},
		"pecdm::status":       {"needs"},
	}
}
