import pytest

pytest.importorskip("sdr_os_gateway", reason="sdr-os-gateway is not installed")

from starlette.testclient import WebSocketDenialResponse

from sdr_os_gateway.rate import RateLimit

HOSTED = "https://console.example"


def test_every_route_needs_the_token(gateway):
    paths = gateway.get("/api/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert ("get", "/api/runs") in routes
    for method, path in [*routes, ("get", "/metrics"), ("get", "/api/openapi.json")]:
        for header in (b"", b"Bearer wrong", b"Basic open-sesame", "Bearer é".encode()):
            response = gateway.request(method, path, headers={"Authorization": header})
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_the_page_needs_no_token_and_may_load_nothing_from_elsewhere(gateway):
    response = gateway.get("/", headers={"Authorization": ""})
    assert response.status_code == 200
    assert response.headers["Content-Security-Policy"].startswith("default-src 'self';")


@pytest.mark.parametrize(
    ("host", "on_loopback", "on_a_network"),
    [
        ("localhost:9000", 200, 200),
        ("127.0.0.1:1", 200, 200),
        ("[::1]:8765", 200, 200),
        ("Proxy.example", 200, 200),
        ("other.example:8443", 200, 200),
        ("192.168.1.7:8765", 400, 200),
        ("rebound.example", 400, 400),
        ("localhost.rebound.example", 400, 400),
        ("[", 400, 400),
    ],
)
def test_host(gateway_with, host, on_loopback, on_a_network):
    for exposed, status in ((False, on_loopback), (True, on_a_network)):
        gateway = gateway_with(exposed=exposed, hosts=["proxy.example", "other.example:8443"])
        assert gateway.get("/api/health", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [("http://localhost", True), (HOSTED, True), ("http://localhost:81", False), ("null", False)],
)
def test_origin_on_writes_and_websockets(gateway_with, origin, allowed):
    gateway, headers = gateway_with(origins=[f"{HOSTED}/"]), {"Origin": origin}
    assert gateway.post("/api/runs/x/stop", headers=headers).status_code == (403, 404)[allowed]
    assert handshake(gateway, headers=headers) == (403, 101)[allowed]


def test_a_websocket_takes_the_token_as_a_subprotocol(gateway_with):
    gateway, headers = gateway_with(token="a+b/c="), {"Authorization": ""}
    assert handshake(gateway, headers=headers) == 401
    assert handshake(gateway, headers=headers, subprotocols=["bearer.no"]) == 401
    assert handshake(gateway, headers=headers, subprotocols=["bearer.a%2Bb%2Fc%3D"]) == 101


def handshake(gateway, headers, **options):
    try:
        with gateway.websocket_connect("/api/sessions/x/link", headers=dict(headers), **options):
            return 101
    except WebSocketDenialResponse as denial:
        return denial.status_code


def test_a_hosted_console_can_read_even_a_refusal(gateway_with):
    gateway = gateway_with(origins=[HOSTED])
    for origin, granted in ((HOSTED, HOSTED), ("https://other.example", None)):
        response = gateway.get("/api/runs", headers={"Origin": origin, "Authorization": ""})
        assert response.headers.get("Access-Control-Allow-Origin") == granted


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused(gateway, chunked):
    body = b"x" * 20_000
    response = gateway.post("/api/runs", content=iter([body]) if chunked else body)
    assert (response.status_code, "16384 bytes" in response.json()["cause"]) == (413, True)


def test_a_robots_stop_gets_through_a_flood(gateway, monkeypatch):
    monkeypatch.setattr(RateLimit, "admit", lambda _: False)
    assert gateway.post("/api/runs/x/stop").status_code == 429
    assert gateway.post("/api/sessions/x/stop").status_code == 404


def test_a_flood_is_refused_and_strangers_do_not_count(gateway_with):
    gateway = gateway_with(request_rate=1)
    for _ in range(10):
        gateway.get("/api/tasks", headers={"Authorization": ""})
    statuses = [gateway.get("/api/tasks").status_code for _ in range(50)]
    assert statuses[:3] == [200] * 3
    assert 429 in statuses


def test_the_rate_limit_refills():
    now = [0.0]
    limit = RateLimit(10, lambda: now[0])
    assert sum(limit.admit() for _ in range(100)) == 30
    now[0] += 0.5
    assert sum(limit.admit() for _ in range(100)) == 5
