/* global document, location, GraphiQL, React, ReactDOM */

const { needsToken, examples } = JSON.parse(document.getElementById("options").textContent);
const tokenInput = document.getElementById("token");
const root = ReactDOM.createRoot(document.getElementById("graphiql"));

function createFetcher() {
  // Kept in the input only: GraphiQL's own storage would outlive the tab.
  const token = tokenInput.value.trim().replace(/^Bearer\s+/i, "");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const url = location.origin + location.pathname;
  const send = GraphiQL.createFetcher({
    url,
    headers,
    subscriptionUrl: url.replace(/^http/, "ws"),
    wsConnectionParams: headers,
    enableIncrementalDelivery: false,
  });

  // The stream example is two operations. This passes the id from one to the other, as a front end would.
  async function* startAndWatch(request, options) {
    const started = await send({ ...request, operationName: "StartReply" }, options);
    yield started;
    const id = started.data?.replyStart?.reply?.id;
    if (!id) return;
    const variables = { ...request.variables, id };
    yield* await send({ ...request, operationName: "WatchReply", variables }, options);
  }

  return (request, options) => {
    const pair = ["StartReply", "WatchReply"];
    const names = options?.documentAST?.definitions.map((definition) => definition.name?.value) ?? [];
    const isExample = pair.includes(request.operationName) && pair.every((name) => names.includes(name));
    return isExample && !request.variables?.id ? startAndWatch(request, options) : send(request, options);
  };
}

function render() {
  const defaultTabs = examples.map((query) => ({ query }));
  root.render(React.createElement(GraphiQL, { fetcher: createFetcher(), defaultTabs }));
}

document.getElementById("sign-in").hidden = !needsToken;
tokenInput.addEventListener("input", render);
render();
