import { pathToFileURL } from 'node:url';
import { chromium as browserType } from 'playwright-core';
import t from 'tap';
import { checkFindingsIn, gateOf } from '../../dist/report/survey/gate.js';
import { junitOf } from '../../dist/report/survey/junit.js';
import { pageOf } from '../../dist/report/survey/page.js';
import { Survey } from '../../dist/report/survey/survey.js';
import { reportOn } from '../support/audit-report.js';
import { requestOf } from '../support/audit.js';
import { fileWith } from '../support/deadband.js';
import { newReviewer, START } from '../support/engine.js';
import { configMap } from '../support/objects.js';
import { kindOf } from '../support/reviews.js';
import { chromium, required } from '../support/tools.js';

const executablePath = await required(t, chromium);

const MARKUP = `</title></style><img src=x onerror="document.title='ran'">&amp;`;

function surveyOfFights(turnsByName) {
  const [survey, reviewer] = [new Survey({ showValues: true }), newReviewer()];
  for (const [name, turns] of Object.entries(turnsByName)) {
    const sideOf = (turn) => configMap({ metadata: { name }, data: { [MARKUP]: `${MARKUP} ${turn % 2}` } });
    for (let turn = 0; turn < turns; turn++) {
      const objects = { oldObject: sideOf(turn), object: sideOf(turn + 1) };
      const request = {
        ...objects,
        kind: kindOf(objects.object),
        namespace: 'shop',
        name,
        user: `system:<b>${turn % 2}`,
        verb: 'update',
        source: { settled: true, certain: true, canPatch: false },
      };
      survey.record(request, reviewer.review(request, START + turn), START + turn);
    }
  }
  return { ...survey.result(START, START + 60_000), counting: 'stored write', notes: [MARKUP] };
}

const report = surveyOfFights({ calmer: 10, [MARKUP]: 30 });
const browser = await browserType.launch({ executablePath });
t.teardown(() => browser.close());

t.test('the page', async (t) => {
  const page = await browser.newPage({ viewport: { width: 400, height: 800 } });
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(fileWith(pageOf(report), 'loops.html')).href);

  t.equal(await page.locator('h2').first().textContent(), 'Culprits', 'it leads with culprits');
  t.same((await page.locator('#culprits a').allTextContents()).sort(), ['system:<b>0', 'system:<b>1']);
  t.match(
    await page.locator('#culprit-1').innerText(),
    /2 objects \(ConfigMap\)[^]*action: Hold/,
    'its policy is open',
  );
  t.match(
    await page.locator('#ranking a').allTextContents(),
    [`ConfigMap shop/${MARKUP}`, 'ConfigMap shop/calmer'],
    'the ranking',
  );
  t.same(
    await page.locator('#object-1 .lane span').allTextContents(),
    ['system:<b>1', 'system:<b>0'],
    'a lane for each writer',
  );
  t.equal(await page.locator('#object-1 circle').count(), 29, 'a dot for each write from the first repeat on');
  t.equal(await page.locator('#object-1 ins').first().textContent(), JSON.stringify(`${MARKUP} 0`), 'the diff');
  await page.locator('#object-2 summary').first().click();
  t.match(await page.locator('#object-2 pre').innerText(), 'action: Hold', 'the policy opens');
  t.same(
    [await page.title(), await page.locator('img, b, script').count()],
    ['Reconcile loops', 0],
    'names and values stay text',
  );
  t.equal(requests.length, 1, 'the page is self-contained');
  t.ok(await page.evaluate('document.documentElement.scrollWidth <= innerWidth'), 'and fits a narrow window');
});

t.test("an audit log's page has its clients", async (t) => {
  const about = { resource: 'pods', namespace: MARKUP };
  const storm = Array.from({ length: 600 }, (_, turn) =>
    requestOf('<b>storm', ['list', about], turn / 20, { ms: 900 }),
  );
  const audit = await reportOn([...storm, requestOf('calm', ['list', about], 0)]);
  const page = await browser.newPage({ viewport: { width: 400, height: 800 } });
  await page.goto(pathToFileURL(fileWith(pageOf(audit), 'clients.html')).href);
  t.match(await page.locator('#culprit-1').innerText(), /1\d{3} repeated reads a minute[^]*kind: FlowSchema/);
  t.match(await page.locator('#clients summary').allTextContents(), ['<b>storm', 'calm']);
  t.match(await page.locator('#clients code').first().innerText(), `600 list pods, for example in ${MARKUP}`);
  t.equal(await page.locator('img, b, script').count(), 0, 'names stay text');
  t.ok(await page.evaluate('document.documentElement.scrollWidth <= innerWidth'), 'it fits a narrow window');
});

t.test('the JUnit report', async (t) => {
  const page = await browser.newPage();
  const rules = ['oscillation', 'churn'];
  const failuresIn = (xml) =>
    [...new globalThis.DOMParser().parseFromString(xml, 'text/xml').querySelectorAll('failure')].map((node) =>
      node.getAttribute('message'),
    );
  t.match(
    await page.evaluate(failuresIn, junitOf(gateOf(checkFindingsIn(report), [], rules), rules, ['\x1b failed'], 60)),
    [MARKUP.replaceAll('/', '~1'), '\\u001b failed'],
    'the JUnit report is valid XML',
  );
});
