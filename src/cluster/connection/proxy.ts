// The proxy that kubectl would use. client-node reads only `proxy-url`, so Go's rules for NO_PROXY are here.
import { BlockList, isIP } from 'node:net';

const NEVER_PROXIED = ['127.0.0.0/8', '::1'];

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

function isInRange(address: string, range: string): boolean {
  const [, network = range, bits] = /^(.*)\/(\d+)$/.exec(range) ?? [];
  const isIPv6 = isIP(address) === 6;
  const family = isIPv6 ? 'ipv6' : 'ipv4';
  const width = isIPv6 ? 128 : 32;
  const prefix = Number(bits ?? width);
  if (isIP(network) !== isIP(address) || prefix > width) return false;
  const list = new BlockList();
  list.addSubnet(network, prefix, family);
  return list.check(address, family);
}

/** `example.com` stands for that name and those below it, and `.example.com` only for those below. */
function isExempt({ hostname, port, protocol }: URL, entry: string): boolean {
  const [, pattern = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort && onlyPort !== (port || (protocol === 'https:' ? '443' : '80'))) return false;
  const host = withoutBrackets(hostname);
  if (isIP(host)) return isInRange(host, withoutBrackets(pattern));
  return host === pattern || host.endsWith(`.${pattern.replace(/^\*?\./, '')}`);
}

function fromEnvironment(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string | undefined => [env[name.toUpperCase()], env[name]].find(Boolean);
  const listed = (variable('no_proxy') ?? '').toLowerCase().split(',');
  const entries = [...NEVER_PROXIED, ...listed.map((entry) => entry.trim()).filter(Boolean)];
  if (server.hostname === 'localhost' || entries.some((entry) => entry === '*' || isExempt(server, entry)))
    return undefined;
  return variable(server.protocol === 'https:' ? 'https_proxy' : 'http_proxy');
}

export function proxyFor(server: URL, configured = '', env = process.env): string | undefined {
  const proxy = configured || fromEnvironment(server, env);
  if (!proxy) return proxy;
  if (!proxy.includes('://')) return `http://${proxy}`;
  // Go lets a SOCKS proxy resolve the server's name, which client-node does only for `socks5h`.
  return proxy.replace(/^socks5:/, 'socks5h:');
}
