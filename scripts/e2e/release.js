// The Helm release under test, and its pods' roles as their metrics show them.
import { fileURLToPath } from 'node:url';

export const CHART = fileURLToPath(new URL('../../charts/kube-deadband', import.meta.url));

const REPLICAS = 2;

const isReady = ({ metadata, status }) =>
  !metadata.deletionTimestamp && status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

/** The sum of a metric's series that have `label`. A counter has no series until it first counts. */
function valueOf(metrics, name, label = '') {
  const series = metrics.split('\n').filter((line) => line.split(/[{ ]/)[0] === name && line.includes(label));
  return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export class Release {
  constructor(target, image, valueFiles = []) {
    this.target = target;
    // The test's own values come last, so that no file can widen what is reviewed.
    this.chartArgs = [target.name, CHART, ...valueFiles.map((file) => `--values=${file}`), '--values=-'];
    this.values = JSON.stringify({
      image,
      fullnameOverride: target.name,
      extraLabels: target.labels,
      replicaCount: REPLICAS,
      policy: { enabled: false },
      watchAdmissionConfigs: false,
      webhook: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': target.workNamespace } },
        // A namespace selector lets every cluster-scoped object through, so the kinds are named too.
        resources: [{ apiGroups: [''], resources: ['configmaps', 'services'] }],
      },
    });
  }

  /** Fails on bad values, with no request to the cluster. */
  render() {
    return this.target.helm(['template', ...this.chartArgs], this.values);
  }

  install() {
    return this.target.helm(['install', ...this.chartArgs, '--skip-crds'], this.values);
  }

  /** A new annotation makes the Deployment replace every pod. */
  upgrade() {
    const change = '--set-string=podAnnotations.upgraded=true';
    return this.target.helm(['upgrade', this.target.name, CHART, '--reuse-values', change]);
  }

  uninstall() {
    return this.target.helm(['uninstall', this.target.name, '--ignore-not-found']);
  }

  get podsPath() {
    return `/api/v1/namespaces/${this.target.name}/pods`;
  }

  /** Read through the API server, so the machine that runs the test needs no route to the pods. */
  async replicaOf({ metadata: { name }, spec, status }) {
    const { containerPort } = spec.containers[0].ports.find((port) => port.name === 'metrics');
    const metrics = await this.target.kubectl(['get', `--raw=${this.podsPath}/${name}:${containerPort}/proxy/metrics`]);
    return {
      name,
      address: status.podIP,
      restarts: status.containerStatuses[0].restartCount,
      leads: valueOf(metrics, 'deadband_leader') === 1,
      judgesApart: valueOf(metrics, 'deadband_judging_apart') === 1,
      answered: valueOf(metrics, 'deadband_forwards_total', 'result="answered"'),
      failed: valueOf(metrics, 'deadband_forwards_total', 'result="failed"'),
    };
  }

  /** Fails unless just two pods run, none of them is in `gone`, and both agree with the Lease on who leads. */
  async roles(gone = []) {
    const { admin, name } = this.target;
    const pods = await this.target.list(this.podsPath);
    const current = pods.filter((pod) => isReady(pod) && !gone.includes(pod.metadata.name));
    if (pods.length !== REPLICAS || current.length !== REPLICAS)
      throw new Error(`${current.length} of ${pods.length} pods are current and Ready`);
    const { spec } = await admin.get(`/apis/coordination.k8s.io/v1/namespaces/${name}/leases/${name}`);
    const replicas = await Promise.all(pods.map((pod) => this.replicaOf(pod)));
    const leader = replicas.find((replica) => replica.leads && replica.name === spec.holderIdentity);
    const standby = replicas.find((replica) => !replica.leads && !replica.judgesApart);
    if (!leader || !standby)
      throw new Error(`the Lease's holder is "${spec.holderIdentity}", and the pods say ${JSON.stringify(replicas)}`);
    return { leader, standby };
  }

  deletePod(name) {
    return this.target.admin.remove(`${this.podsPath}/${name}`);
  }

  /** What a user would look at after a failure, before it is removed. */
  async diagnostics() {
    const { name, selector, workNamespace } = this.target;
    const commands = [
      ['get', 'pods', `--namespace=${name}`, '--output=wide'],
      ['get', 'events', `--namespace=${name}`, '--field-selector=type=Warning'],
      ['get', 'culpritreports,loopreports', `--namespace=${workNamespace}`],
      ['logs', `--namespace=${name}`, `--selector=${selector}`, '--prefix', '--tail=20'],
    ];
    const outputs = await Promise.all(
      commands.map((args) => this.target.kubectl(args).catch(({ message }) => message)),
    );
    return commands.map((args, index) => `$ kubectl ${args.join(' ')}\n${outputs[index]}`).join('\n');
  }
}
