// Installs the tests' tools before any file runs. Two files that installed one tool at once would see it half made.
import { imageTools } from '../support/image.js';
import { actionlint, go, helm, kubernetesTool, MissingTool, prometheus } from '../support/tools.js';

const helms = () => [helm(3), helm(4)];

/** The folders that need Kubernetes, and what else each needs. */
const NEEDED_IN = {
  cli: [],
  cluster: [helms],
  release: [helms, actionlint, prometheus],
  released: [helms],
  slow: [helms, imageTools, go],
};

export function installTools(folders, jobs) {
  const versions = new Set(jobs.map(({ kubernetesVersion }) => kubernetesVersion));
  const kubernetes = [...versions].map((version) => () => kubernetesTool('kube-apiserver', version));
  const needed = folders.flatMap((folder) => (NEEDED_IN[folder] ? [...kubernetes, ...NEEDED_IN[folder]] : []));
  for (const install of new Set(needed)) {
    try {
      install();
    } catch (error) {
      // Each file that needs the tool says so, and is skipped or fails.
      if (!(error instanceof MissingTool)) throw error;
    }
  }
}
