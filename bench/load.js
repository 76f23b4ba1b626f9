import { once } from 'node:events';
import { connect } from 'node:tls';

/** In a recorded review, the part of the object's name that is different in every request. */
export const SERIAL = '00000000';

const CONNECTIONS = 8;

let objects = 0;

function offsetsOf(request) {
  const offsets = [];
  for (let at = 0; (at = request.indexOf(`-${SERIAL}"`, at) + 1) > 0;) offsets.push(at);
  return offsets;
}

/**
 * Posts `count` copies of a review over kept-alive connections, each about an object that is new to the server.
 * It writes HTTP by hand, since on a small machine a full client would take the server's CPU.
 */
export async function load(server, { body, expect }, count) {
  const head = `POST /mutate?timeout=2s HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n`;
  let left = count;
  async function connection() {
    const request = Buffer.concat([Buffer.from(head), body]);
    const offsets = offsetsOf(request);
    const socket = connect({ host: '127.0.0.1', port: server.port, ca: server.ca() })
      .setNoDelay()
      .setEncoding('latin1');
    while (left-- > 0) {
      const serial = String(++objects).padStart(SERIAL.length, '0');
      for (const offset of offsets) request.write(serial, offset);
      socket.write(request);
      let response = '';
      while (!response.endsWith('}}')) response += (await once(socket, 'data'))[0];
      if (!response.includes(expect ?? '"allowed":true}'))
        throw new Error(`unexpected answer: ${response.slice(0, 500)}`);
    }
    socket.destroy();
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
}
