// `npm start`: the webhook on loopback with the example policy, and a line that tries it.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const args = [
  'dist/cli/main.js',
  'serve',
  '--policy',
  'examples/policies/drop-redundant.yaml',
  ...process.argv.slice(2),
];
const server = spawn(process.execPath, args, { stdio: ['inherit', 'pipe', 'inherit'] });

const tryIt = ({ host, port }) => `
Post a review from another terminal, in this folder. The patch in the answer is base64:

  curl -s --cacert certs/ca.crt -H 'Content-Type: application/json' -d @examples/review.json https://${host}:${port}/mutate

To read the patch, add:  | node -p 'atob(JSON.parse(fs.readFileSync(0)).response.patch)'
`;

createInterface(server.stdout).on('line', (line) => {
  console.log(line);
  if (line.includes('"msg":"listening"')) console.log(tryIt(JSON.parse(line)));
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => server.kill(signal));
server.on('close', (code) => (process.exitCode = code ?? 1));
