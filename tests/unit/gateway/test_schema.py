import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

schemathesis = pytest.importorskip("schemathesis", reason="schemathesis is not installed")


@pytest.mark.slow
@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_request_gives_a_server_error(trainer, balance_run, gateway, named, monkeypatch, mode):
    from sdr_os_gateway.schema import complete_schema

    complete_schema(gateway.app)
    trainer("exit 3")
    monkeypatch.setattr("sdr_os_gateway.runs.routes.monotonic", iter(range(0, 10**9, 60)).__next__)
    monkeypatch.setattr("sdr_os_gateway.catalogue.survey", list)
    schema = schemathesis.openapi.from_dict(gateway.get("/api/openapi.json").json())
    run = named("balance")["id"]
    session = gateway.post("/api/sessions", json={"run": run}).json()["id"]
    # A made-up id ends at 404, so half of the cases get real ones, and reach the code behind.
    real = {"run_id": run, "session_id": session, "run": run, "task": "balance"}
    statuses = set()

    def check(case, genuine):
        for part in (case.path_parameters, case.body):
            if genuine and isinstance(part, dict):
                part.update({key: value for key, value in real.items() if key in part})
        response = case.call(app=gateway.app, base_url="http://localhost", headers=headers)
        statuses.add(response.status_code)
        case.validate_response(response, checks=[schemathesis.checks.not_a_server_error])

    headers = {"Authorization": gateway.headers["Authorization"], "Host": "localhost"}
    for operation in (result.ok() for result in schema.get_all_operations()):
        takes_input = operation.body or operation.path_parameters
        if takes_input or mode.is_positive:
            cases = given(operation.as_strategy(generation_mode=mode), st.booleans())
            examples = 60 if takes_input else 2
            settings(max_examples=examples, suppress_health_check=list(HealthCheck))(cases(check))()
    assert statuses >= ({200, 202, 204} if mode.is_positive else {404, 422})
