import { tableOfOpenApi } from '../dist/schema/openapi.js';
import { startControlPlane } from '../test/support/control-plane.js';

/** The built-in schemas as a real API server publishes them, one table for each group and version. */
export async function publishedTables() {
  const plane = await startControlPlane();
  const get = async (path) => JSON.parse((await plane.admin.send('GET', path)).text);
  const sources = Object.keys((await get('/openapi/v3')).paths).filter((path) =>
    /^(api|apis\/[^/]+)\/[^/]+$/.test(path),
  );
  const tables = await Promise.all(
    sources.sort().map(async (source) => tableOfOpenApi(await get(`/openapi/v3/${source}`))),
  );
  const { gitVersion } = await get('/version');
  await plane.stop();
  return { tables, gitVersion };
}
