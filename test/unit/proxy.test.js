// The rules are those of Go's golang.org/x/net/http/httpproxy.
import t from 'tap';
import { proxyFor } from '../../dist/cluster/connection/proxy.js';

const PROXY = 'http://proxy.example:3128';

const CASES = [
  ['https://api.example.com', '', PROXY],
  ['https://localhost:6443', ''],
  ['https://127.0.0.2:6443', ''],
  ['https://[::1]:6443', ''],
  ['https://api.example.com', '*'],
  ['https://api.example.com', 'other.com, Example.com'],
  ['https://example.com', 'example.com'],
  ['https://api.example.com', '*.example.com'],
  ['https://example.com', '.example.com', PROXY],
  ['https://myexample.com', 'example.com', PROXY],
  ['https://api.example.com', 'example.com:443'],
  ['https://api.example.com:6443', 'example.com:443', PROXY],
  ['https://192.0.2.7', '192.0.2.0/24'],
  ['https://192.0.2.7:6443', '192.0.2.7:6443'],
  ['https://192.0.2.7', '192.0.2.8,192.0.2.128/25,192.0.2.0/99,192.0.2.0/,192.0.2.0/1.5,2.7,::/0', PROXY],
  ['https://[2001:db8::1]', '2001:db8::/32'],
  ['https://[2001:db8::1]', '[2001:db8::1]:443'],
  ['http://api.example.com', ''],
];

for (const [server, no_proxy, expected] of CASES)
  t.equal(proxyFor(new URL(server), '', { https_proxy: PROXY, no_proxy }), expected, `${server} with "${no_proxy}"`);

t.equal(proxyFor(new URL('https://localhost'), PROXY, { NO_PROXY: '*' }), PROXY, "the kubeconfig's own always counts");
