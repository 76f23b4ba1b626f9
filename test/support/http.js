import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

export function open(url, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const transport = url.startsWith('https') ? https : http;
    transport.request(url, options, resolve).on('error', reject).end(body);
  });
}

/** One exchange. `text` is exact, where `body` has rounded any big integer. */
export async function exchange(url, options) {
  const response = await open(url, options);
  const content = await text(response);
  return {
    status: response.statusCode,
    headers: response.headers,
    text: content,
    body: response.headers['content-type']?.includes('json') ? JSON.parse(content) : undefined,
    warnings: (response.headersDistinct.warning ?? []).map((line) => JSON.parse(line.slice(line.indexOf('"')))),
  };
}
