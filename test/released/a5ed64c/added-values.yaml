# Every value that this release added, set to other than its default.
webhook: { deletions: false, nodes: false }
watchAdmissionConfigs: false
