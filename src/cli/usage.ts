// Every command's flags and help. A command's own code is loaded only when it runs.
import { delimiter } from 'node:path';
import { Command, Option } from 'commander';
import { RULE_NAMES } from '../rules/list.js';
import { UNWATCHED_KINDS } from '../policy/unreviewed.js';
import { CLIENT_RULES } from '../report/suite/client-rules.js';
import * as flag from './arguments.js';
import type { AuditFlags } from './audit.js';
import type { CheckFlags } from './check/run.js';
import type { ExplainFlags } from './explain.js';
import type { ReleaseFlags } from './release/release.js';
import type { ServeFlags } from './serve/flags.js';
import type { WatchFlags } from './watch.js';

const UNWATCHED = [...new Set(UNWATCHED_KINDS.map(({ kind }) => `${kind}s`))].join(', ');

const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

function withOptions(command: Command, options: readonly Option[]): Command {
  for (const option of options) command.addOption(option);
  return command;
}

const optionWithDefault = (
  flags: string,
  description: string,
  parse: (text: string) => number,
  fallback: string,
): Option => new Option(flags, description).argParser(parse).default(parse(fallback), fallback);

const serveOptions = (): Option[] => [
  new Option('--host <address>', 'the address to listen on (default: 127.0.0.1, or every address in a pod)'),
  optionWithDefault('--port <port>', 'the HTTPS port, for /mutate and /validate', flag.port, '8443'),
  optionWithDefault('--metrics-port <port>', 'the plain port, for /healthz, /readyz and /metrics', flag.port, '8080'),
  new Option('--tls-cert <file>', 'the serving certificate, read again when it changes'),
  new Option('--tls-key <file>', "the serving certificate's key"),
  new Option('--kubeconfig <file>', 'take schemas and policies from this cluster, and report to it'),
  flag.policyOption(),
  flag.crdOption(),
  new Option('--namespace <name>', 'where the Lease, the certificate Secret and reports on cluster-scoped objects go'),
  new Option('--replica <name>', "this replica's name in the Lease and in reports (default: host name and port)"),
  new Option('--lease <name>', 'with --namespace, the Lease that elects the leader').default('kube-deadband'),
  new Option('--advertise-address <host>', 'where standbys reach this replica (default: where it listens)').argParser(
    flag.host,
  ),
  new Option('--shared-certificate', "forward only to a leader that has this replica's own certificate"),
  new Option('--cert-secret <name>', 'make and renew a certificate in this Secret'),
  new Option('--service <name>', 'the Service that the certificate is for'),
  new Option('--webhook-config <resource/name>', 'the webhook configuration whose caBundle is kept up to date'),
  optionWithDefault(
    '--cert-lifetime <duration>',
    'how long a certificate in --cert-secret lasts',
    flag.duration,
    '8760h',
  ),
  optionWithDefault(
    '--history-mib <size>',
    'the memory limit for the history of writes, in MiB',
    flag.integer(1, 4096),
    '16',
  ),
  optionWithDefault('--max-reports <count>', 'the most LoopReports in the cluster', flag.integer(0, 2000), '500'),
  new Option('--watch-admission-configs', 'also report loops on webhook configurations and admission policies'),
  optionWithDefault('--shutdown-delay <duration>', 'how long to go on answering after SIGTERM', flag.wait, '0s'),
  new Option('--log-level <level>', 'the least severe lines to log').choices(['info', 'warn', 'error']).default('info'),
];

function defineServe(command: Command): void {
  const variableOf = (option: Option): string => `DEADBAND_${option.name().toUpperCase().replaceAll('-', '_')}`;
  const files = (name: 'policy' | 'crd', given?: readonly string[]): readonly string[] | undefined =>
    command.getOptionValueSource(name) === 'env' ? given?.[0]?.split(delimiter).filter(Boolean) : given;
  withOptions(
    command,
    serveOptions().map((option) => option.env(variableOf(option))),
  )
    .description('run the admission webhook')
    .addHelpText('after', examples('deadband serve --policy policy.yaml', 'deadband serve --kubeconfig ~/.kube/config'))
    .action(async (flags: ServeFlags) => {
      const { serve } = await import('./serve/serve.js');
      await serve({ ...flags, policy: files('policy', flags.policy), crd: files('crd', flags.crd) });
    });
}

function defineExplain(command: Command): void {
  withOptions(command, [flag.policyOption(), flag.crdOption(), flag.outputOption()])
    .description('show each change in a write, why it is real or redundant, and the verdict')
    .argument('<old>', 'the stored manifest, or an AdmissionReview; - is standard input')
    .argument('[new]', 'the manifest that is written')
    .addHelpText(
      'after',
      examples(
        'deadband explain old.yaml new.yaml',
        'kubectl apply -f web.yaml --dry-run=server -o yaml | deadband explain stored.yaml -',
        'deadband explain review.json --policy policy.yaml --crd crds.yaml -o json',
      ),
    )
    .action(async (old: string, written: string | undefined, flags: ExplainFlags) => {
      const { explain } = await import('./explain.js');
      await explain(old, written, flags);
    });
}

function defineWatch(command: Command): void {
  withOptions(command, [...flag.clusterOptions(), flag.policyOption(), flag.outputOption(), flag.showValuesOption()])
    .description('find the loops in a cluster, read-only and with nothing installed')
    .argument('[kind...]', `kinds, by any name that kubectl knows (default: all but ${UNWATCHED})`)
    .addOption(optionWithDefault('--for <duration>', 'how long to watch; Ctrl-C ends it early', flag.wait, '60s'))
    .option('--html <file>', 'also write a self-contained page')
    .addHelpText(
      'after',
      examples(
        'deadband watch -A',
        'deadband watch deploy svc -n shop --for 5m --html loops.html',
        'deadband watch -o json',
      ),
    )
    .action(async (kinds: string[], flags: WatchFlags) => {
      const { watch } = await import('./watch.js');
      await watch(kinds, flags);
    });
}

function defineAudit(command: Command): void {
  withOptions(command, [flag.policyOption(), flag.crdOption(), flag.outputOption(), flag.showValuesOption()])
    .description("find the loops and the costliest clients in an API server's audit log, or in an export of it")
    .argument('<file...>', 'files or folders, in any order, plain or gzipped; - is standard input')
    .option('--since <time>', 'leave out what is older than this time, or this long ago', flag.pastTime)
    .option('--until <time>', 'leave out what is newer than this time, or this long ago', flag.pastTime)
    .option('--html <file>', 'also write a self-contained page')
    .addHelpText(
      'after',
      examples(
        'deadband audit audit.log audit-*.log.gz',
        'deadband audit export.json --since 2025-01-31T22:00:00Z --until 2025-02-01T06:00:00Z --html night.html',
        'gcloud logging read protoPayload.serviceName=k8s.io --freshness 1h --format json | deadband audit -',
      ),
    )
    .action(async (files: string[], flags: AuditFlags) => {
      const { audit } = await import('./audit.js');
      await audit(files, flags);
    });
}

const CLUSTER_ONLY = ['for', 'kubeconfig', 'context', 'namespace', 'selector', 'host', 'port', 'url'];

function defineCheck(command: Command): void {
  withOptions(command, [...flag.clusterOptions(), flag.policyOption(), flag.outputOption(), flag.showValuesOption()])
    .description("run an operator's tests, and fail if it loops or repeats patches that store nothing")
    .usage('[options] [-- command...]')
    .argument('[command...]', 'the test command, after --')
    .addOption(
      new Option('--envtest', 'judge the API servers that the command starts, and use no cluster').conflicts(
        CLUSTER_ONLY,
      ),
    )
    .option(
      '--for <duration>',
      'how long to listen without a command (default: 60s), or after one (default: 0s)',
      flag.wait,
    )
    .option(
      '--fail-on <rules>',
      `fail only on some of ${RULE_NAMES.join(',')} (default: all these), or on ${CLIENT_RULES.join(',')}`,
      flag.listOf([...RULE_NAMES, ...CLIENT_RULES]),
    )
    .addOption(
      flag.repeatable(
        '--ignore-writer <pattern>',
        "ignore this user's writes, and a controller's first reactions to them",
      ),
    )
    .option('--baseline <file>', 'fail only on findings that this file does not accept')
    .option('--update-baseline', 'write what this run finds to --baseline')
    .option('--junit <file>', 'also write a JUnit report')
    .option('--keep-logs <folder>', 'with --envtest, keep the audit logs there, for deadband audit')
    .option('--show-policies', 'also show the policies that would end each loop in a cluster')
    .option('--secrets', 'review updates of Secrets too')
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <port>', 'the port to listen on (default: that of --url, or a free one)', flag.port)
    .option('--url <url>', 'where the API server finds this process (default: https://HOST:PORT)', flag.httpsUrl)
    .addHelpText(
      'after',
      examples(
        'deadband check --envtest -- make test',
        'deadband check -- go test ./test/e2e/...',
        'deadband check --for 2m --fail-on wasted,oscillation --junit loops.xml',
        'deadband check --ignore-writer kubernetes-admin --baseline loops.json -- make e2e',
        'deadband check --host 172.18.0.1 -- make e2e    # kind on Linux',
      ),
    )
    .action(async (words: string[], flags: CheckFlags) => {
      const { check } = await import('./check/check.js');
      process.exitCode = await check(words, flags);
    });
}

function defineRelease(command: Command): void {
  const dryRunAlias = (mode: string): Option => new Option(`--dry-run=${mode}`).implies({ dryRun: true }).hideHelp();
  withOptions(command, [...flag.clusterOptions('LoopReports'), flag.outputOption()])
    .description('let held objects go, so that their controllers can write them again')
    .argument('[report...]', 'the names of LoopReports (default: every held object)')
    .option('--dry-run', 'say what would be released, and change nothing')
    .option('--forget', 'take the objects off the list of held objects, and leave them as they are')
    .addOption(
      optionWithDefault('--wait <duration>', 'how long to wait for the held writers to write again', flag.wait, '10s'),
    )
    .addOption(dryRunAlias('client'))
    .addOption(dryRunAlias('server'))
    .addHelpText(
      'after',
      examples(
        'deadband release -A --dry-run',
        'deadband release -n shop deployment-web-3f9a1c07b2',
        'deadband release -A -l deadband.dev/kind=Deployment',
      ),
    )
    .action(async (names: string[], flags: ReleaseFlags) => {
      const { release } = await import('./release/release.js');
      process.exitCode = await release(names, flags);
    });
}

export function program(version: string): Command {
  const root = new Command('deadband')
    .description('Finds and stops Kubernetes reconcile loops, and names the culprit.')
    .version(version)
    .exitOverride()
    .showHelpAfterError('(see --help)')
    .addHelpText(
      'after',
      examples(
        'deadband watch -A',
        'deadband audit audit.log',
        'deadband check --envtest -- make test',
        'deadband release -A',
        'deadband explain old.yaml new.yaml',
      ),
    )
    .addHelpText(
      'after',
      '\nExit codes: 0 fine, 1 check found a loop, 2 could not run, 3 the command of check failed.',
    );
  defineWatch(root.command('watch'));
  defineAudit(root.command('audit'));
  defineCheck(root.command('check'));
  defineExplain(root.command('explain'));
  defineRelease(root.command('release'));
  defineServe(root.command('serve'));
  return root;
}
