/** An HTTP server on loopback. */
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'

export interface LoopbackServer extends Disposable {
  origin: string
}

export async function serveOnLoopback(
  handle: (body: Buffer, response: ServerResponse, request: IncomingMessage) => void,
): Promise<LoopbackServer> {
  const server = createServer((request, response) => {
    buffer(request).then(
      (body) => handle(body, response, request),
      () => response.destroy(),
    )
  })
  // On a busy machine, closing an idle connection races with the client's next request on it.
  server.keepAliveTimeout = 0
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  }
}
